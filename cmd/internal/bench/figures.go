package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"time"
)

// The measures.
const (
	first, firstLarge = "start to first request, ms", "the same with 50,000 files, ms"
	toMain, memory    = "start to main request, ms", "peak memory, MiB"
	firstSize, size   = "first request, kB", "main request, kB"
	overhead, appends = "main request less the rules' text, kB", "requests that only append, %"
	early, earlySize  = "own time at step 20, ms", "request at step 20, kB"
	late, lateSize    = "own time at step 200, ms", "request at step 200, kB"
)

// figures holds every sample, by program and measure.
type figures map[[2]string][]float64

func (f figures) add(program, measure string, sample float64) {
	f[[2]string{program, measure}] = append(f[[2]string{program, measure}], sample)
}

// quartile returns NaN for what was not measured. The second quartile is the median.
func (f figures) quartile(n int, program, measure string) float64 {
	if v := slices.Sorted(slices.Values(f[[2]string{program, measure}])); len(v) > 0 {
		return v[len(v)*n/4]
	}
	return math.NaN()
}

func ms(from, to time.Time) float64 { return to.Sub(from).Seconds() * 1000 }
func kB(body []byte) float64        { return float64(len(body)) / 1000 }

func (f figures) addStart(program, repo string, start time.Time, peak float64, requests []request) {
	end := append(requests, request{arrived: time.Now()})[0].arrived // the empty program makes none, and is timed to its exit
	f.add(program, map[string]string{"small": first, "large": firstLarge}[repo], ms(start, end))
	if repo == "small" && len(requests) > 0 {
		main := requests[len(requests)-1]
		f.add(program, toMain, ms(start, main.arrived))
		f.add(program, memory, peak)
		f.add(program, firstSize, kB(requests[0].body))
		f.add(program, size, kB(main.body))
		rules, _ := os.ReadFile(dir + "/rules.txt") // without it, all counts as overhead
		for line := range bytes.SplitSeq(rules, []byte("\n")) {
			main.body = bytes.Replace(main.body, line, nil, 1)
		}
		f.add(program, overhead, kB(main.body))
	}
}

// addSteps takes one long turn. Request 0 is the router's, and the tool of step n runs between n and n+1.
func (f figures) addSteps(r []request) error {
	if len(r) < 207 || !bytes.Contains(r[201].body, []byte("a file in folder 6.")) {
		return fmt.Errorf("the long turn made %d requests, and did not read the files asked for", len(r))
	}
	for d := -4; d <= 5; d++ {
		f.add("agent", early, ms(r[20+d].answered, r[21+d].arrived))
		f.add("agent", late, ms(r[200+d].answered, r[201+d].arrived))
	}
	f.add("agent", earlySize, kB(r[21].body))
	f.add("agent", lateSize, kB(r[201].body))
	sent, appended := make([]struct{ Messages, Tools json.RawMessage }, len(r)), 0.0
	for i := range r {
		if json.Unmarshal(r[i].body, &sent[i]) == nil && i > 1 && bytes.Equal(sent[i].Tools, sent[i-1].Tools) &&
			bytes.HasPrefix(sent[i].Messages, bytes.TrimSuffix(sent[i-1].Messages, []byte("]"))) {
			appended++
		}
	}
	f.add("agent", appends, 100*appended/float64(len(r)-2))
	return nil
}

func (f figures) print() {
	fmt.Print("| median (quartiles) | agent | Codex | pi | empty program |\n|---|---|---|---|---|")
	for _, measure := range []string{first, firstLarge, toMain, memory, firstSize, size, overhead,
		early, late, earlySize, lateSize, appends} {
		fmt.Printf("\n| %s |", measure)
		for _, program := range []string{"agent", "Codex", "pi", "empty program"} {
			if median := f.quartile(2, program, measure); !math.IsNaN(median) {
				fmt.Printf(" %.1f (%.1f–%.1f)", median, f.quartile(1, program, measure), f.quartile(3, program, measure))
			}
			fmt.Print(" |")
		}
	}
	fmt.Print("\n\n| target | at most | measured | |\n|---|---|---|---|\n")
	target := func(name string, limit, got float64) {
		verdict := map[bool]string{true: "met", false: "**missed**"}[got <= limit]
		if math.IsNaN(limit + got) {
			verdict = "not measured"
		}
		fmt.Printf("| %s | %.2f | %.2f | %s |\n", name, limit, got, verdict)
	}
	our := func(measure string) float64 { return f.quartile(2, "agent", measure) }
	target(first, 25, our(first))
	target("the same, a thirtieth of Codex's", f.quartile(2, "Codex", first)/30, our(first))
	target("the same, 1.5 times the empty program's", f.quartile(2, "empty program", first)*1.5, our(first))
	target("with 50,000 files, 1.2 times the demo's", our(first)*1.2, our(firstLarge))
	target(memory, 30, our(memory))
	target("the same, a fifth of Codex's", f.quartile(2, "Codex", memory)/5, our(memory))
	target(overhead, 10, our(overhead))
	target(late, 5, our(late))
	target("its growth from step 20, within the request's", our(lateSize)/our(earlySize), our(late)/our(early))
	target("requests that do more than append, %", 0, 100-our(appends))
}
