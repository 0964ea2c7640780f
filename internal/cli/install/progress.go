package install

import (
	"fmt"
	"io"
	"strings"
	"time"
)

const (
	barWidth    = 30
	redrawAfter = 100 * time.Millisecond
	mebibyte    = 1 << 20
)

// progress redraws one line of a terminal. With a nil out it draws nothing.
type progress struct {
	out         io.Writer
	done, total int64 // total is not positive when the server gave none
	drawn       time.Time
}

func (p *progress) add(n int) {
	p.done += int64(n)
	if time.Since(p.drawn) >= redrawAfter {
		p.draw("")
	}
}

func (p *progress) finish() { p.draw("\n") }

func (p *progress) draw(end string) {
	if p.out == nil {
		return
	}
	p.drawn = time.Now()
	line := fmt.Sprintf("%.1f MiB", float64(p.done)/mebibyte)
	if p.total > 0 {
		done := min(p.done, p.total)
		line = fmt.Sprintf("[%-*s] %3d%%  %s of %.1f", barWidth, strings.Repeat("=", int(barWidth*done/p.total)), 100*done/p.total, line, float64(p.total)/mebibyte)
	}
	_, _ = fmt.Fprint(p.out, "\r", line, end)
}
