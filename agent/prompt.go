package agent

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"unicode"

	"ruleagent/agent/internal/text"
	"ruleagent/agent/internal/tools"
	"ruleagent/agent/internal/workspace"
	"ruleagent/llm"
	"ruleagent/rules"
)

var (
	mention   = text.Lazy(`(?:^|[^\w@./-])@(rule[ \t]+)?`)
	codeText  = text.Lazy("(?s)```.*?```|`[^`\n]*`")
	extension = text.Lazy(`\.[A-Za-z]\w{0,9}(?:$|[^\w(.])`)
	imageEnd  = text.Lazy(`(?i)\.(png|jpe?g|gif|webp)\b`)
	wordStart = text.Lazy(`^['"(\x60]?|[\s'"(\x60]|[^\x00-\x7f]`)
	escaped   = text.Lazy(`\\([ '"()&!\[\]])`)
	fileName  = text.Lazy(`^[^@:]*\.[A-Za-z]\w{0,9}$|^[^@:]+/[^@:]*$`)
)

// opening is what a prompt says and names.
type opening struct {
	prompt string // for the log and the router
	text   string // for the model
	uses   []rules.Use
	files  []rules.Mention // to attach; only an image may lie outside the repository, and then has an absolute path
	images []llm.Image
}

// readPrompt finds the paths, rules and skill that a prompt names.
func readPrompt(ctx context.Context, s *session, p Prompt) (o opening, err error) {
	o = opening{text: strings.TrimSpace(p.Text + "\n\n" + p.Input), images: p.Images}
	if slices.ContainsFunc(p.Images, func(i llm.Image) bool { return len(i.Data) > tools.MaxImage }) {
		return o, tools.ErrLargeImage
	}
	o.prompt = cmp.Or(text.Clip(s.options.redact(o.text), 10_000), "(no text)")
	o.uses = pathsIn(s.w, o.text)
	for _, file := range p.Files {
		o.files = append(o.files, rules.Mention{Path: file})
		o.uses = append(o.uses, s.w.Uses(rules.Touched, file)...)
	}
	if len(p.Files)+len(p.Rules) == 0 && !strings.ContainsAny(o.text, `@/\`) { // spares reading the rules
		return o, nil
	}
	set := s.rules.view(o.uses...).Set
	word, _, _ := strings.Cut(text.OneLine(text.Clip(o.text, 200)), " ")
	skills := set.Skills()
	if i := slices.IndexFunc(skills, func(r *rules.Rule) bool { return word == "/"+r.Name }); i >= 0 {
		skill, arguments := skills[i], cmp.Or(strings.TrimSpace(strings.TrimPrefix(o.text, word)), "none")
		o.uses = append(o.uses, rules.Use{Kind: rules.Named, Target: skill.Path, Reason: "started with /" + skill.Name})
		o.text = fmt.Sprintf("Carry out the skill %s (%s).\n$ARGUMENTS: %s", skill.Name, skill.Path, arguments)
	}
	images, rest := imagesIn(s.w, p.Text)
	names, files := mentions(s, set, rest)
	for _, name := range slices.Concat(p.Rules, names) {
		rule, err := set.Find(name)
		if rule == nil && err == nil {
			rule, err = s.w.FindRule(ctx, name)
		}
		if err != nil {
			return o, err
		}
		o.uses = append(o.uses, rules.Use{Kind: rules.Named, Target: rule.Path})
	}
	o.files = slices.Concat(o.files, files, images)
	for i, file := range o.files {
		o.files[i].Path, err = s.w.Rel(file.Path)
		if err != nil && imageEnd().MatchString(path.Ext(file.Path)) {
			o.files[i].Path = s.w.Locate(file.Path)
		} else if err != nil {
			return o, err
		}
		o.uses = append(o.uses, s.w.Uses(rules.Touched, file.Path)...)
	}
	return o, nil
}

// imagesIn finds the images that a prompt names with @ or by a path, however a terminal quoted it, and cuts them out.
func imagesIn(w *workspace.Workspace, prompt string) (images []rules.Mention, rest string) {
	rest = prompt
	for _, end := range imageEnd().FindAllStringIndex(prompt, workspace.MaxNamed) {
		before := prompt[max(0, end[1]-500):end[1]]
		for _, start := range wordStart().FindAllStringIndex(before, -1) { // the longest reading first
			typed := before[start[1]:]
			file := escaped().ReplaceAllString(strings.TrimPrefix(typed, "@"), "$1")
			if address, err := url.Parse(typed); err == nil && address.Scheme == "file" {
				file = address.Path
			}
			info, err := os.Stat(w.Locate(file))
			if err == nil && info.Mode().IsRegular() && strings.ContainsAny(typed, `@/\`) {
				images, rest = append(images, rules.Mention{Path: file}), strings.Replace(rest, typed, " ", 1)
				break
			}
		}
	}
	return images, rest
}

// mentions returns the rules and files that a prompt names with @, each by its longest reading that names anything.
// A rule wins, unless another file goes by that name and extension. Any other @word is plain text.
func mentions(s *session, set *rules.Set, prompt string) (names []string, files []rules.Mention) {
	isRule := func(m rules.Mention) bool {
		rule, ambiguous := set.Find(m.Path)
		return rule != nil || ambiguous != nil
	}
	isFile := func(m rules.Mention) bool {
		rel, err := s.w.Rel(m.Path)
		return err == nil && rel != "." && s.w.Exists(rel) && (!isRule(m) || path.Ext(rel) != "" && !set.IsRuleFile(rel))
	}
	prompt = codeText().ReplaceAllString(prompt, " ")
	for _, at := range mention().FindAllStringSubmatchIndex(prompt, workspace.MaxNamed) {
		readings, word := rules.Mentions(prompt[at[1]:])
		mayBeFile := at[2] < 0
		i := slices.IndexFunc(readings, func(m rules.Mention) bool { return isRule(m) || mayBeFile && isFile(m) })
		folder, _, nested := strings.Cut(word, "/")
		switch {
		case i >= 0 && mayBeFile && isFile(readings[i]):
			files = append(files, readings[i])
		case i >= 0:
			names = append(names, readings[i].Path)
		case !mayBeFile:
			names = append(names, word)
		case extension().MatchString(word) || nested && s.w.Exists(s.w.Base.Dir+folder): // not @types/node
			s.out.notice("@%s names no rule, and no file in the repository, so nothing is attached.", word)
		}
	}
	return names, files
}

// pathsIn returns a use for each word of a text that looks like a path, whether or not it exists.
func pathsIn(w *workspace.Workspace, prose string) (uses []rules.Use) {
	separates := func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune("`\"'<>,;*|=，。；：、（）", r)
	}
	beyondLatin := func(r rune) bool { return r > unicode.MaxLatin1 }
	tried := map[string]bool{}
	for field := range strings.FieldsFuncSeq(prose, separates) {
		for _, word := range append(strings.FieldsFunc(field, beyondLatin), field) {
			if _, link, ok := strings.Cut(word, "]("); ok {
				word = link
			}
			word, _, _ = strings.Cut(strings.TrimRight(strings.TrimLeft(word, "("), ".:!?)"), ":")
			if tried[word] || len(word) > 300 || len(uses) >= workspace.MaxNamed {
				continue
			}
			tried[word] = true
			pathLike := strings.ContainsAny(word, `./\`) && fileName().MatchString(word)
			if pathLike || strings.HasSuffix(word, "file") && w.Exists(path.Join(w.Base.Dir, word)) { // Makefile
				uses = append(uses, w.Uses(rules.Touched, word)...)
			}
		}
	}
	return uses
}

// attach returns the text of the files that a prompt names, and what the model then knows of them.
func (g *gate) attach(ctx context.Context, files []rules.Mention) tools.Result {
	attached := tools.Result{Seen: map[string]string{}}
	for i, m := range files {
		file, name := m.Path, g.w.Display(m.Path)
		info, err := os.Stat(g.w.Abs(file))
		if err != nil || info.IsDir() || slices.Contains(files[:i], m) {
			attached.Text += "\n\nThis concerns " + name + "."
			continue
		}
		result, err := tools.Read(g.view(), tools.Page{Path: file, Offset: m.First, Limit: m.Last - max(m.First-1, 0)})
		if err == nil && g.w.Private(file) {
			err = g.approve(ctx, Question{Title: "Send this file, which looks secret, to the model?", Command: file})
		}
		if err != nil {
			g.out.notice("%s is not attached: %v", file, err)
			continue
		}
		maps.Copy(attached.Seen, result.Seen)
		attached.Images = append(attached.Images, result.Images...)
		attached.Text += "\n\n" + name + " holds:\n" + result.Text
	}
	return attached
}
