package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const projectRoot = "../../.."

var codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

// manual returns the text of the README and of each page in docs, by its path from the project's root.
func manual(t *testing.T) map[string]string {
	paths, _ := filepath.Glob(projectRoot + "/docs/*.md")
	pages := map[string]string{}
	for _, path := range append(paths, projectRoot+"/README.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[strings.TrimPrefix(path, projectRoot+"/")] = string(text)
	}
	return pages
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(page string) (names []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.+)`).FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages := manual(t)
	code, link := regexp.MustCompile("`[^`\n]+`"), regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	for name, page := range pages {
		prose := code.ReplaceAllString(codeBlock.ReplaceAllString(page, ""), "")
		for _, found := range link.FindAllStringSubmatch(prose, -1) {
			target, anchor := name, found[2]
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(name), found[1])
			}
			_, err := os.Stat(filepath.Join(projectRoot, target))
			if err != nil || anchor != "" && !slices.Contains(anchors(pages[target]), anchor) {
				t.Errorf("%s links to %s#%s, which does not exist", name, target, anchor)
			}
		}
		if name != "README.md" && !strings.Contains(pages["README.md"], "("+name+")") {
			t.Errorf("the README does not link to %s", name)
		}
	}
}

// An example may leave lines of the output out, but each line that it shows must be printed.
func TestTheManualsExamplesPrintWhatTheyShow(t *testing.T) {
	demo, _ := filepath.Abs(projectRoot + "/testdata/demo")
	examples := 0
	for name, page := range manual(t) {
		for _, block := range codeBlock.FindAllStringSubmatch(page, -1) {
			if block[1] != "console" {
				continue
			}
			examples++
			t.Run(name, func(t *testing.T) {
				w := newWorld(t, nil)
				w.env = append(w.env, "DEMO="+demo)
				w.shell(`cp -R "$DEMO/repo" "$DEMO/home" .. && git add -A && git commit -qm demo`)
				printed := ""
				for line := range strings.Lines(block[2]) {
					if command, ok := strings.CutPrefix(line, "$ "); ok {
						printed = "\n" + w.shell(command+"true")
					} else {
						w.has(printed, "\n"+line)
					}
				}
			})
		}
	}
	if examples == 0 {
		t.Error("the manual has no console block")
	}
}

func TestTheManualNamesEveryCommandAndFlag(t *testing.T) {
	w, pages := newWorld(t, nil), manual(t)
	flag, subcommand := regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[\w-]+)`), regexp.MustCompile(`(?m)^  (\w+) `)
	var visit func(words ...string)
	visit = func(words ...string) {
		help := w.run(0, append(slices.Clone(words), "--help")...).out
		wanted := []string{strings.TrimSpace("agent " + strings.Join(words, " "))}
		for _, found := range flag.FindAllStringSubmatch(help, -1) {
			wanted = append(wanted, found[1])
		}
		for _, name := range wanted {
			if !strings.Contains(pages["docs/commands.md"], "`"+name) {
				t.Errorf("docs/commands.md lacks %s", name)
			}
		}
		_, listed, _ := strings.Cut(help, "Available Commands:")
		for _, found := range subcommand.FindAllStringSubmatch(listed, -1) {
			if found[1] != "help" && found[1] != "completion" {
				visit(append(slices.Clone(words), found[1])...)
			}
		}
	}
	visit()
}
