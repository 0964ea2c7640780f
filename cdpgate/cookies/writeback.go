package cookies

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"slices"
	"strings"
	"time"

	"sallyport/cdpgate/wire"
	"sallyport/internal/guard/standin"
	"sallyport/internal/text/weburl"
)

// cookie is what we read of a Network.Cookie or a Network.CookieParam.
type cookie struct {
	standin.Cookie
	Expires         *float64 `json:"expires"` // 0 deletes a cookie, which is not the same as none
	URL             string   `json:"url"`
	HTTPOnly        *bool    `json:"httpOnly"`
	OpaquePartition bool     `json:"partitionKeyOpaque"`
}

// place tells one cookie from another.
type place struct{ domain, path, partition string }

func (c cookie) place() place {
	if u, err := weburl.Parse(c.URL); c.Domain == "" && err == nil {
		c.Domain = u.Hostname()
	}
	// chromedriver puts a dot before every domain, and weburl drops one after it.
	return place{strings.Trim(strings.ToLower(c.Domain), "."), cmp.Or(c.Path, "/"), cmp.Or(c.Partition, &standin.Partition{}).Site}
}

// Fate is what becomes of a cookie that a client sets.
type Fate int

// The fates of a cookie.
const (
	Imported Fate = iota // it holds no stand-in, and is set as it is
	Returned             // it deletes a hidden cookie, or puts one back
	Saved                // it puts back a cookie that an earlier run hid
	Dropped              // it holds a stand-in that does not belong there
)

// WriteBack returns what to set for a client's Network.CookieParam. A stand-in in its own place
// gives the cookie as the browser had it, so no attribute of the client's choosing applies to the real value.
func (mask *Mask) WriteBack(param wire.Value) (wire.Value, Fate, error) {
	var c cookie
	if err := wire.Decode(param, &c); err != nil {
		return nil, Dropped, err
	}
	if !strings.Contains(c.Value, Prefix) {
		return param, Imported, nil
	}
	if c.Expires != nil && *c.Expires >= 0 && *c.Expires < float64(time.Now().Unix()) {
		return param, Returned, nil
	}
	original, saved, ok := mask.key.Open(c.Name, c.Value)
	if !ok || original.Sent || (cookie{Cookie: original}).place() != c.place() {
		return nil, Dropped, nil
	}
	restored, err := wire.Edit(wire.Encode(original), wire.Object{"httpOnly": true})
	if saved {
		return restored, Saved, err
	}
	return restored, Returned, err
}

// Header is a Fetch.HeaderEntry.
type Header struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Headers are those that a Fetch command may give.
type Headers struct {
	Request  []Header `json:"headers"`
	Response []Header `json:"responseHeaders"`
	Binary   string   `json:"binaryResponseHeaders"`
}

// WithoutStandIns returns the changes that leave out the cookie headers with stand-ins. Nothing is lost by that:
// the browser adds a request's cookies itself, and has stored a response's before a client sees it.
func (h Headers) WithoutStandIns() wire.Object {
	changes := wire.Object{}
	for member, headers := range map[string][]Header{"headers": h.Request, "responseHeaders": h.Response} {
		kept, changed := []Header{}, false
		for _, header := range headers {
			if !holdsStandIn(header.Name, header.Value) {
				kept = append(kept, header)
				continue
			}
			changed = true
			for line := range strings.SplitSeq(header.Value, "\n") {
				if !strings.Contains(line, Prefix) {
					kept = append(kept, Header{header.Name, line})
				}
			}
		}
		if changed {
			changes[member] = kept
		}
	}
	if raw, err := base64.StdEncoding.DecodeString(h.Binary); err == nil && bytes.Contains(raw, []byte(Prefix)) {
		lines := slices.DeleteFunc(strings.Split(string(raw), "\x00"), func(line string) bool {
			name, value, _ := strings.Cut(line, ":")
			return holdsStandIn(name, value)
		})
		changes["binaryResponseHeaders"] = base64.StdEncoding.EncodeToString([]byte(strings.Join(lines, "\x00")))
	}
	return changes
}

func holdsStandIn(name, value string) bool {
	return isCookieHeader(name) && strings.Contains(value, Prefix)
}
