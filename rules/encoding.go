package rules

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gogs/chardet"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
)

const bom = "\uFEFF"

// decoded is a file's text, with its BOM and line ends as they were, so that it can be written back unchanged.
type decoded struct {
	text     string
	encoding encoding.Encoding
	guess    string // the encoding's name, if nothing in the file settles it
}

func decode(data []byte) (decoded, error) {
	d := decoded{encoding: encoding.Nop}
	switch {
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}), len(data) > 3 && data[0] != 0 && data[1] == 0:
		d.encoding = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}), len(data) > 3 && data[0] == 0 && data[1] != 0:
		d.encoding = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case utf8.Valid(data):
	case mostlyUTF8(data):
		d.guess = "UTF-8 with its damaged characters replaced"
	default:
		d.encoding, d.guess = guessEncoding(data)
	}
	text, err := d.encoding.NewDecoder().Bytes(data)
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		return d, errors.New("it is not a text file; save it as UTF-8, or move it out of the rules")
	}
	d.text = string(text)
	return d, nil
}

// mostlyUTF8 knows a UTF-8 file with a few stray bytes, which a detector takes for another encoding and garbles whole.
func mostlyUTF8(data []byte) bool {
	balance := 0
	for _, r := range string(data) {
		if r == utf8.RuneError {
			balance -= 2
		} else if r >= utf8.RuneSelf {
			balance += utf8.RuneLen(r)
		}
	}
	return balance > 0
}

// guessable are the encodings that may be guessed, with chardet's names for each. The first wins a tie.
var guessable = []struct {
	name     string
	charsets []string
	encoding encoding.Encoding
}{
	{"Windows-1252", []string{"windows-1252", "ISO-8859-1"}, charmap.Windows1252},
	{"Windows-1251", []string{"windows-1251"}, charmap.Windows1251},
	{"GB18030", []string{"GB18030"}, simplifiedchinese.GB18030},
	{"Shift JIS", []string{"Shift_JIS"}, japanese.ShiftJIS},
}

// guessEncoding shows chardet no line of plain ASCII, or an English header would outweigh the text.
func guessEncoding(data []byte) (encoding.Encoding, string) {
	ascii := func(line []byte) bool { return !bytes.ContainsFunc(line, func(r rune) bool { return r > 0x7F }) }
	sample := bytes.Join(slices.DeleteFunc(bytes.Split(data, []byte("\n")), ascii), []byte("\n"))
	results, _ := chardet.NewTextDetector().DetectAll(sample) // with none, the first is taken
	best, confidence := guessable[0], 0
	for _, g := range guessable {
		for _, r := range results {
			if slices.Contains(g.charsets, r.Charset) && r.Confidence > confidence {
				best, confidence = g, r.Confidence
			}
		}
	}
	return best.encoding, best.name
}

var colourCode = lazy(`\x1b\[[\d;]*m`)

// splitLines splits at any kind of line end. It drops BOMs, colour codes and control characters, and makes plain the
// no-break spaces of text pasted from a web page, which would hide a list from the Markdown parser.
func splitLines(text string) []string {
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	text = colourCode().ReplaceAllString(text, "")
	return strings.Split(strings.Map(func(r rune) rune {
		switch {
		case r == '\uFEFF' || r < ' ' && r != '\n' && r != '\t':
			return -1
		case r == '\u00A0':
			return ' '
		}
		return r
	}, text), "\n")
}
