package audit

// For the writer's tests, which read what it wrote through a package that imports this one.

type RecordFile = recordFile

const MaxWaiting = maxWaiting

var ErrClosed = errClosed

func (w *Writer) WrapFile(wrap func(RecordFile) RecordFile) {
	w.diskMu.Lock()
	defer w.diskMu.Unlock()
	w.store.file = wrap(w.store.file)
}
