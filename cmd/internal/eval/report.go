package main

import (
	"errors"
	"fmt"
	"html"
	"os"
	"slices"
	"strings"
)

type share struct{ hits, of int }

func (s share) String() string {
	if s.of == 0 {
		return "–"
	}
	return fmt.Sprintf("%.0f%% (%d/%d)", 100*float64(s.hits)/float64(s.of), s.hits, s.of)
}

type table struct {
	title          string
	arms, measures []string
	shares         map[[3]string]share // by split, arm and measure
}

// adder counts a hit or a miss with a weight, which is 0 where the measure does not apply.
type adder func(arm, measure string, hit bool, weight int)

func (t *table) adder(split string) adder {
	return func(arm, measure string, hit bool, weight int) {
		if !slices.Contains(t.arms, arm) {
			t.arms = append(t.arms, arm)
		}
		if !slices.Contains(t.measures, measure) {
			t.measures = append(t.measures, measure)
		}
		key := [3]string{split, arm, measure}
		t.shares[key] = share{t.shares[key].hits + count(hit)*weight, t.shares[key].of + weight}
	}
}

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}

// scoreAll scores every saved result of a model, whichever process ran it.
func scoreAll(model string) (tables []*table, err error) {
	saved := savedResults()
	for _, p := range parts {
		cases, err := readCases(p.name)
		if err != nil {
			return nil, err
		}
		t := &table{title: p.name, shares: map[[3]string]share{}}
		for _, arm := range p.arms {
			for _, e := range cases {
				if r, ok := saved[key(model, arm, e)]; ok {
					p.score(e, r, t.adder(e.split()))
				}
			}
		}
		if len(t.arms) > 0 {
			tables = append(tables, t)
		}
	}
	return tables, nil
}

func report(model string) error {
	tables, err := scoreAll(model)
	if err != nil {
		return err
	}
	text := "# " + model + "\n"
	svg, y := fmt.Sprintf(label, 12, 26, "bold", html.EscapeString(model)+", held-out cases"), 26
	for _, t := range tables {
		text += t.markdown()
		svg += fmt.Sprintf("<g transform='translate(0 %d)'>\n%s</g>\n", y+40, t.bars())
		y += 40 + 24*len(t.arms)
	}
	svg = fmt.Sprintf("<svg xmlns='http://www.w3.org/2000/svg' width='900' height='%d' font-family='sans-serif' "+
		"font-size='13'>\n<rect width='100%%' height='100%%' fill='white'/>\n%s</svg>\n", y+20, svg)
	fmt.Printf("%s\nThe table, the chart and every transcript are in %s.\n", text, *out)
	return errors.Join(os.WriteFile(*out+"/eval.md", []byte(text), 0o644), os.WriteFile(*out+"/eval.svg", []byte(svg), 0o644))
}

func (t *table) markdown() string {
	text := fmt.Sprintf("\n## %s\n\n| cases | arm | %s |\n|%s", t.title, strings.Join(t.measures, " | "),
		strings.Repeat("---|", len(t.measures)+2))
	for _, split := range []string{"held-out", "tuning"} {
		for _, arm := range t.arms {
			if _, ran := t.shares[[3]string{split, arm, t.measures[0]}]; !ran {
				continue
			}
			text += "\n| " + split + " | " + arm + " |"
			for _, measure := range t.measures {
				text += fmt.Sprintf(" %s |", t.shares[[3]string{split, arm, measure}])
			}
		}
	}
	return text + "\n"
}

const label = "<text x='%d' y='%d' font-weight='%s'>%s</text>\n"

// bars draws the first three measures, on the held-out cases.
func (t *table) bars() string {
	const bar = "<rect x='%d' y='%d' width='%d' height='19' fill='%s'/>\n"
	svg := fmt.Sprintf(label, 12, 0, "bold", t.title)
	for i, arm := range t.arms {
		svg += fmt.Sprintf(label, 12, 24+i*24, "normal", arm)
		for j, measure := range t.measures[:min(3, len(t.measures))] {
			x, y, s := 150+j*250, 10+i*24, t.shares[[3]string{"held-out", arm, measure}]
			svg += strings.Repeat(fmt.Sprintf(label, x, 0, "bold", measure), count(i == 0))
			svg += fmt.Sprintf(bar+bar+label, x, y, 230, "#eee", x, y, 230*s.hits/max(s.of, 1), "#8ec1ea", x+5, y+14, "normal", s)
		}
	}
	return svg
}
