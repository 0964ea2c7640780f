package drive

import "time"

// SetLimits shortens the waits for a page's answer and for that to a write.
func (b *Browser) SetLimits(answer, write time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.answerLimit, b.writeLimit = answer, write
}
