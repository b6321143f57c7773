package main

import (
	"fmt"
	"math"
)

// target is a row of the last table. A figure that could not be taken is NaN.
type target struct {
	name            string
	limit, measured float64
}

func (t target) String() string {
	switch {
	case math.IsNaN(t.measured):
		return fmt.Sprintf("| %s | %g | | not measured |", t.name, t.limit)
	case t.measured > t.limit:
		return fmt.Sprintf("| %s | %g | %.2f | **missed** |", t.name, t.limit, t.measured)
	}
	return fmt.Sprintf("| %s | %g | %.2f | met |", t.name, t.limit, t.measured)
}

func printTargets(targets []target) {
	for _, t := range targets {
		fmt.Println(t)
	}
}

func (f figures) targets() []target {
	our := func(measure string) float64 { return f.quartile(2, ours, measure) }
	against := func(program, measure string) float64 { return our(measure) / f.quartile(2, program, measure) }
	return []target{
		{first, 25, our(first)},
		{"the same, times the empty program's run", 1.5, against(empty, first)},
		{"the same, % of Codex's", 3.33, 100 * against(codex, first)},
		{"with 50,000 files, times the demo's", 1.2, our(firstLarge) / our(first)},
		{memory, 30, our(memory)},
		{"the same, % of Codex's", 20, 100 * against(codex, memory)},
		{overhead, 10, our(overhead)},
		{late, 5, our(late)},
		{"its growth from step 20, times the request's", 1, our(late) / our(early) / (our(lateSize) / our(earlySize))},
		{"requests that do more than append, %", 0, 100 - our(appends)},
	}
}
