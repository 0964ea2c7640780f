package outline

import (
	"strings"
	"unicode/utf8"
)

const (
	pageSize  = 6000 // bytes //limit:outline-part
	pieceSize = 1000
)

// A pager fills pages with lines, and divides only a line that no page could hold.
type pager struct {
	pages      []string
	page, last strings.Builder
}

func (p *pager) add(piece string) {
	if p.last.Len()+1+len(piece) > pageSize {
		p.breakLine()
	}
	if p.last.Len() > 0 {
		p.last.WriteByte(' ')
	}
	p.last.WriteString(piece)
}

func (p *pager) breakLine() {
	if p.last.Len() == 0 {
		return
	}
	if p.page.Len() > 0 && p.page.Len()+1+p.last.Len() > pageSize {
		p.pages = append(p.pages, p.page.String())
		p.page.Reset()
	}
	if p.page.Len() > 0 {
		p.page.WriteByte('\n')
	}
	p.page.WriteString(p.last.String())
	p.last.Reset()
}

func (p *pager) allPages() []string {
	if p.breakLine(); p.page.Len() == 0 {
		return []string{"[nothing is visible on this page]"}
	}
	return append(p.pages, p.page.String())
}

// firstPiece divides a long text at a space, or else between two characters.
func firstPiece(text string) (piece, rest string) {
	if len(text) <= pieceSize {
		return text, ""
	}
	if end := strings.LastIndexByte(text[:pieceSize], ' '); end > 0 {
		return text[:end], text[end+1:]
	}
	end := pieceSize
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end], text[end:]
}
