package rules

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gogs/chardet"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

// Decode returns a file's text, and the name of its encoding unless that is UTF-8. A binary file is an error.
// The BOM and line ends are as they were, so that the text can be written back unchanged.
func Decode(data []byte) (text, charset string, err error) {
	charset = charsetOf(data)
	text, err = encodingNamed(charset).NewDecoder().String(string(data))
	if err != nil || strings.Contains(text, "\x00") {
		err = errors.New("it is not a text file; save it as UTF-8, or move it out of the rules")
	}
	return text, charset, err
}

func encodingNamed(charset string) encoding.Encoding {
	found, _ := htmlindex.Get(charset) // it has all but our two names for UTF-8
	return cmp.Or(found, encoding.Nop)
}

var foreignLine = lazy(`.*[^\x00-\x7F].*\n?`) // the detector sees no other, or an English header would outweigh them

// charsetOf leaves the detector only what is not Unicode: it takes UTF-8 that is short or damaged for Windows-1252.
func charsetOf(data []byte) string {
	switch {
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}), len(data) > 3 && data[0] != 0 && data[1] == 0:
		return "UTF-16"
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}), len(data) > 3 && data[0] == 0 && data[1] != 0:
		return "UTF-16BE"
	case utf8.Valid(data):
		return ""
	}
	if intact := bytes.ToValidUTF8(data, nil); len(intact)-utf8.RuneCount(intact) > len(data)-len(intact) {
		return "UTF-8 with its damaged characters replaced"
	}
	sample := bytes.Join(foreignLine().FindAll(data[:min(len(data), 64<<10)], -1), nil)
	results, _ := chardet.NewTextDetector().DetectAll(sample)
	confidence := map[encoding.Encoding]int{}
	for _, r := range slices.Backward(results) { // the best last
		confidence[encodingNamed(r.Charset)] = r.Confidence
	}
	// Of all that it knows, it would take a line of German for Romanian. The first of these wins a tie.
	likelier := func(a, b string) int { return confidence[encodingNamed(a)] - confidence[encodingNamed(b)] }
	return slices.MaxFunc([]string{"Windows-1252", "Windows-1251", "GB18030", "Shift_JIS"}, likelier)
}
