// Command eval measures routing, provenance, compliance and review on a real model, by running the built agent on
// copies of made-up projects. Run it from the repository's root, as make eval does. docs/measurements.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

var (
	binary = flag.String("agent", "bin/agent", "the program to measure")
	config = flag.String("config", "", "a config.toml for it, in place of temperature = 0")
	out    = flag.String("out", "bin/eval", "the folder for results, which runs may share; delete it to start afresh")
	only   = flag.String("parts", "routing,provenance,compliance,review", "the parts to run; with none, only report")
	arm    = flag.String("arm", "all", "the one arm to run, as the table names it")
	split  = flag.String("split", "all", "the cases to run: all, held-out or tuning")
	limit  = flag.Int("limit", 1000, "run no further than this case of each part; the held-out ones come first")
	steps  = flag.Int("steps", 14, "the most model calls in a turn")
	jobs   = flag.Int("jobs", 1, "how many cases run at once")
)

// part is one measurement. Its scoring imports nothing of the product's, so the two cannot share a mistake.
type part struct {
	name  string
	arms  []string
	run   func(workspace, example, *result) error
	score func(example, result, adder)
}

var parts = []part{
	{"routing", []string{"router"}, runRouting, scoreRouting},
	{"provenance", []string{"agent why", "model"}, runProvenance, scoreProvenance},
	{"compliance", []string{noRules, promptOnly, fullProduct}, runCompliance, scoreCompliance},
	{"review", []string{"agent review"}, runReview, scoreReview},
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
	chosen, err := chosenParts()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(*out, 0o755); err != nil {
		return err
	}
	for _, p := range chosen {
		for _, name := range p.arms { // one arm at a time keeps the server's prompt cache warm
			if err := runArm(p, model, name); err != nil {
				return fmt.Errorf("%w\nOnce that is put right, the same command resumes", err)
			}
		}
	}
	return report(model)
}

// chosenParts returns the parts and arms that the flags name.
func chosenParts() (chosen []part, err error) {
	if !slices.Contains([]string{"all", "held-out", "tuning"}, *split) {
		return nil, fmt.Errorf("-split is all, held-out or tuning, not %q", *split)
	}
	if *only == "none" {
		return nil, nil
	}
	for name := range strings.SplitSeq(*only, ",") {
		i := slices.IndexFunc(parts, func(p part) bool { return p.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no part %q; -help lists them", name)
		}
		p := parts[i]
		if slices.Contains(p.arms, *arm) {
			p.arms = []string{*arm}
		} else if *arm != "all" {
			return nil, fmt.Errorf("%s has no arm %q, only %q; choose its part with -parts", name, *arm, p.arms)
		}
		chosen = append(chosen, p)
	}
	return chosen, nil
}

// runArm runs the chosen cases that have no result yet, each in a workspace of its own.
func runArm(p part, model, arm string) error {
	cases, err := readCases(p.name)
	if err != nil {
		return err
	}
	saved := savedResults()
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(max(*jobs, 1))
	for i, e := range cases {
		r := result{Key: key(model, arm, e), Model: model, Arm: arm, Case: e.title()}
		_, done := saved[r.Key]
		if done || i >= *limit || *split != "all" && *split != e.split() {
			continue
		}
		group.Go(func() error {
			if failed.Err() != nil {
				return failed.Err() // Wait gives the first error, not this one
			}
			log.Printf("%s, %s, %d of %d: %s", p.name, arm, i+1, len(cases), r.Case)
			if err := inWorkspace(func(w workspace) error { return p.run(w, e, &r) }); err != nil {
				return fmt.Errorf("%s: %w", r.Case, err)
			}
			return save(r)
		})
	}
	return group.Wait()
}
