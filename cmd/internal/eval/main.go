// Command eval measures routing, provenance, compliance and review on a real model, by running the built agent on
// copies of the demo. Run it from the repository's root, as make eval does. docs/measurements.md gives the method.
package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"
)

var (
	binary = flag.String("agent", "bin/agent", "the program to measure")
	out    = flag.String("out", "bin/eval", "the folder for results, table and chart; delete it to start afresh")
	only   = flag.String("parts", "routing,provenance,compliance,review", "the parts to run; with none, only report")
	split  = flag.String("split", "all", "the cases to run: all, held-out or tuning")
	limit  = flag.Int("limit", 1000, "run no further than this case of each part; the held-out ones come first")
	steps  = flag.String("steps", "6", "the most model calls in a turn")
	jobs   = flag.Int("jobs", 4, "how many cases of the review part run at once")
)

// example is a case of any part. Each file in testdata/eval explains the fields that it uses.
type example struct {
	Message, Question, Topic, File, Expect string
	Name, Prompt, Rule, Success, Complies  string
	Project, Diff                          string
	After, Load, Breaks                    []string
	HeldOut                                bool `yaml:"held_out"`
}

func (e example) split() string { return []string{"tuning", "held-out"}[count(e.HeldOut)] }

// result is what came of one case in one arm. It keeps the whole output, so that scoring needs no model.
type result struct {
	Key, Model, Arm, Case string
	Status                int
	Output                string
	Done, Kept            bool // the verdicts of a compliance case's snippets
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := evaluate(os.Getenv("AGENT_MODEL")); err != nil {
		log.Fatal("eval: ", err)
	}
}

func evaluate(model string) error {
	if model == "" {
		return errors.New("no model is named; set AGENT_MODEL, or run make eval for a local one")
	}
	if !regexp.MustCompile(`^((routing|provenance|compliance|review|none),)+(all|held-out|tuning)$`).MatchString(*only + "," + *split) {
		return errors.New("-parts or -split has an unknown value; -help lists them")
	}
	rules, err := demoRules()
	if err := errors.Join(err, os.MkdirAll(*out, 0o755)); err != nil {
		return err
	}
	saved, _ := os.ReadFile(*out + "/results.jsonl") // a first run has none
	results := decodeLines[result](string(saved))
	var tables []*table
	for _, p := range parts {
		cases, err := readCases("testdata/eval/" + p.name + ".yaml")
		if err != nil {
			return err
		}
		t := &table{title: p.name, shares: map[[3]string]share{}}
		for _, arm := range p.arms { // one arm at a time keeps the server's prompt cache warm
			done, err := runArm(p, result{Model: model, Arm: arm}, cases, results)
			if err != nil {
				return fmt.Errorf("%w\nOnce that is put right, the same command resumes", err)
			}
			for i, e := range cases {
				if done[i].Key != "" {
					p.score(e, done[i], rules, t.adder(e.split()))
				}
			}
		}
		tables = append(tables, t)
	}
	return report(model, tables)
}

// runArm returns a result for each case: a saved one, a new one, or an empty one if the flags leave the case out.
func runArm(p part, r result, cases []example, saved []result) ([]result, error) {
	done := make([]result, len(cases))
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(1)
	if p.name == "review" { // its cases share no prompt that a server could cache
		group.SetLimit(max(*jobs, 1))
	}
	for i, e := range cases {
		r.Key = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %#v", r.Model, r.Arm, e)))[:16]
		r.Case = e.Message + e.Question + e.Name
		if at := slices.IndexFunc(saved, func(s result) bool { return s.Key == r.Key }); at >= 0 {
			done[i] = saved[at]
		} else if i < *limit && strings.Contains(*only, p.name) && (*split == "all" || *split == e.split()) {
			done[i] = r
			group.Go(func() error {
				if err := failed.Err(); err != nil {
					return err // Wait gives the first error, not this one
				}
				return record(p, e, &done[i], i+1, len(cases))
			})
		}
	}
	return done, group.Wait()
}

// readCases puts the held-out cases first, so that a run cut short has the figures that count.
func readCases(file string) (cases []example, err error) {
	data, err := os.ReadFile(file)
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := cmp.Or(err, decoder.Decode(&cases)); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	slices.SortStableFunc(cases, func(a, b example) int { return strings.Compare(a.split(), b.split()) })
	return cases, nil
}

// record runs a case on a fresh copy of the demo and appends its result.
func record(p part, e example, r *result, n, of int) error {
	log.Printf("%s, %s, %d of %d: %s", p.name, r.Arm, n, of, r.Case)
	if err := withDemo(func(d demo) error { return p.run(d, e, r) }); err != nil {
		return err
	}
	f, err := os.OpenFile(*out+"/results.jsonl", os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(f).Encode(r), f.Close())
}

// decodeLines skips a line that is not JSON, such as one that an interrupt cut short.
func decodeLines[T any](text string) (values []T) {
	for line := range strings.Lines(text) {
		if v := new(T); json.Unmarshal([]byte(line), v) == nil {
			values = append(values, *v)
		}
	}
	return values
}
