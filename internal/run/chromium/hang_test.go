package chromium

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyABrowserThatLeavesAPingUnansweredIsHung(t *testing.T) {
	for name, c := range map[string]struct{ reading, answers, hung bool }{
		"idle": {true, true, false}, "held up by a slow client": {false, false, false}, "hung": {true, false, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			var p readCount
			if c.reading {
				p.Add(1)
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			began := time.Now()
			hung := p.awaitHang(ctx.Done(), func(context.Context) {
				if c.answers {
					p.Add(2)
				}
			})
			if took := time.Since(began); hung != c.hung || hung && took != (hungAfter+1)*hangTick {
				t.Errorf("%s: hung is %v after %s", name, hung, took)
			}
		})
	}
}
