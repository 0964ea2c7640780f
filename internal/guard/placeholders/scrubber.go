package placeholders

import (
	"errors"
	"io"
)

const (
	redacted  = "REDACTED"
	readChunk = 16 << 10
)

var errInBinary = errors.New("the reply is a binary file that holds a stored password, so it was cut off")

// Scrubber removes secrets in every usual escaping. It never changes, and a nil one removes nothing.
type Scrubber struct {
	starting [256][]*pattern // by the first byte that they can match
}

// NewScrubber replaces each secret by REDACTED.
func NewScrubber(secrets ...string) *Scrubber {
	s := &Scrubber{}
	for _, secret := range secrets {
		s.add(secret, redacted)
	}
	return s
}

// PasswordScrubber replaces each credential's password by its placeholder.
func PasswordScrubber(credentials ...Credential) *Scrubber {
	s := &Scrubber{}
	for _, c := range credentials {
		s.add(c.Password, c.PasswordPlaceholder())
	}
	return s
}

func (s *Scrubber) add(secret, standIn string) {
	if secret == "" {
		return
	}
	for _, p := range patternsOf(secret, standIn) {
		for _, first := range p.characters[0].labels {
			s.starting[first] = append(s.starting[first], p)
		}
	}
}

// Bytes returns a scrubbed copy of data.
func (s *Scrubber) Bytes(data []byte) []byte {
	clean, _, _ := s.scrub(make([]byte, 0, len(data)), data, true)
	return clean
}

// Text is Bytes for a string.
func (s *Scrubber) Text(text string) string { return string(s.Bytes([]byte(text))) }

// Reader scrubs a stream. It holds back only what may be the start of a secret.
func (s *Scrubber) Reader(r io.Reader) io.Reader {
	return &stream{source: r, scrubber: func() *Scrubber { return s }}
}

// scrub appends data to clean. Unless data is the last, it returns the end that cannot be judged yet.
func (s *Scrubber) scrub(clean, data []byte, last bool) (_, held []byte, found bool) {
	copied := 0
	for at := 0; s != nil && at < len(data); at++ {
		var longest int
		var standIn []byte
		for _, p := range s.starting[data[at]] {
			length, open := p.match(data[at:])
			if open && !last {
				return append(clean, data[copied:at]...), data[at:], found
			}
			if length > longest {
				longest, standIn = length, p.standIn
			}
		}
		if longest > 0 {
			clean = append(append(clean, data[copied:at]...), standIn...)
			copied, at, found = at+longest, at+longest-1, true
		}
	}
	return append(clean, data[copied:]...), nil, found
}

type stream struct {
	source   io.Reader
	scrubber func() *Scrubber // asked after each read, since a password may leave while a stream is open
	binary   bool             // it must not be changed, so a secret ends it

	chunk, held, clean []byte
	given              int
	err                error
}

func (s *stream) Read(p []byte) (int, error) {
	for s.given == len(s.clean) {
		if s.err != nil {
			return 0, s.err
		}
		s.fill()
	}
	n := copy(p, s.clean[s.given:])
	s.given += n
	return n, nil
}

func (s *stream) fill() {
	if s.chunk == nil {
		s.chunk = make([]byte, readChunk)
	}
	n, err := s.source.Read(s.chunk)
	data := append(s.held, s.chunk[:n]...)
	// What is held when a stream breaks off is dropped: it may be most of a secret.
	clean, held, found := s.scrubber().scrub(s.clean[:0], data, err == io.EOF)
	if found && s.binary {
		clean, err = nil, errInBinary
	}
	s.clean, s.given, s.held, s.err = clean, 0, append(data[:0], held...), err
}
