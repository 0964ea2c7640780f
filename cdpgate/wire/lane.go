package wire

import "sync"

// Lane runs jobs one at a time, in order. It has a goroutine only while it has work.
// The caller bounds the number of jobs.
type Lane struct {
	mu   sync.Mutex
	jobs []func()
	busy bool
}

// Idle reports whether every job has finished.
func (l *Lane) Idle() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.busy
}

// Add queues a job.
func (l *Lane) Add(job func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.jobs = append(l.jobs, job)
	if !l.busy {
		l.busy = true
		go func() {
			for job := l.next(); job != nil; job = l.next() {
				job()
			}
		}()
	}
}

func (l *Lane) next() func() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.busy = len(l.jobs) > 0; !l.busy {
		return nil
	}
	job := l.jobs[0]
	l.jobs[0], l.jobs = nil, l.jobs[1:]
	return job
}
