// Package format says where a record, its head and the keys are kept, and how they are spelled. Writers and readers share it.
package format

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"time"
)

const (
	// Version is stored in every line and head.
	Version = 1
	// MaxLine is the most bytes in a line, with its newline.
	MaxLine = 64 << 10 //limit:record-line
	// MaxBody is what the chain's own fields leave of that.
	MaxBody = MaxLine - 256
	// TypeLost is the type of the line that counts events which the writer turned away.
	TypeLost = "lost"

	timeInLines = "2006-01-02T15:04:05.000000Z"
)

// AppendLine wraps an encoded event, which is a JSON object with at least one member, in the chain's fields.
func AppendLine(out []byte, seq uint64, at time.Time, prev string, body []byte) []byte {
	out = strconv.AppendInt(append(out, `{"v":`...), Version, 10)
	out = strconv.AppendUint(append(out, `,"seq":`...), seq, 10)
	out = at.UTC().AppendFormat(append(out, `,"time":"`...), timeInLines)
	out = append(append(append(out, `","prev":"`...), prev...), `",`...)
	return append(out, body[1:]...)
}

// HashLine takes a line without its newline.
func HashLine(line []byte) string {
	sum := sha256.Sum256(line)
	return hex.EncodeToString(sum[:])
}

// ChainStart stands for the line before the first, and ties the record to its run.
func ChainStart(run string) string {
	return HashLine([]byte("sallyport audit record " + run))
}
