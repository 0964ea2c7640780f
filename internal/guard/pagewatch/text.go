package pagewatch

// Scanner looks for planted instructions in what pages offer.
type Scanner interface {
	// Reading says, once, that a browser's pages are being read.
	Reading(Reader)
	// Offered scans a frame's new text, given as the page script's JSON. It is not called on the browser's goroutine.
	Offered(page string, passages []byte)
}

// Reader reads the text of one browser's pages.
type Reader interface {
	// CatchUp waits a bounded moment until all that the pages show has been offered.
	CatchUp()
	Ended() bool
}
