package config

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"ruleagent/llm"
)

// A setup is a machine: its variables as NAME=value, the user's file, the project's, and the flags.
type setup struct {
	env, user, project string
	flags              Flags
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func (s setup) prepare(t *testing.T) (root string) {
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		for _, part := range []string{"AGENT_", "_API_", "_BASE_URL", "OLLAMA_", "AZURE_", "XDG_"} {
			if strings.Contains(name, part) {
				t.Setenv(name, "")
			}
		}
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("USERPROFILE", os.Getenv("HOME"))
	for _, pair := range strings.Fields(s.env) {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	root = t.TempDir()
	if s.user != "" {
		write(t, Path(), s.user)
	}
	if s.project != "" {
		write(t, filepath.Join(root, ProjectFile), s.project)
	}
	return root
}

// load points the local presets at a listener of the test's own, which has no models.
func (s setup) load(t *testing.T) *Config {
	t.Helper()
	c, err := Load(s.flags, s.prepare(t))
	if err != nil {
		t.Fatal(err)
	}
	c.otherLocal = nil
	for i, p := range c.providers {
		if p.Local && (p.Name != "ollama" || env("OLLAMA_HOST") == "") {
			c.providers[i].BaseURL = listing(t).URL + "/v1"
		}
	}
	return c
}

func listing(t *testing.T, models ...string) *httptest.Server {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		var entries []string
		for _, name := range models {
			entries = append(entries, fmt.Sprintf(`{"id":%q}`, name))
		}
		fmt.Fprint(w, `{"data":[`+strings.Join(entries, ",")+`]}`)
	}))
	t.Cleanup(s.Close)
	return s
}

func TestWhereAModelAndItsKeyGo(t *testing.T) {
	const gateway = "model = 'm'\nbase_url = 'https://gw.test/v1'\napi_key = 'file'\nheaders = {X = 'h'}\n"
	const work = "[profiles.work]\nbase_url = 'https://work.test/v1'\napi_key_env = 'WORK'\nmodel = 'big'\n"
	for _, tc := range []struct {
		name string
		setup
		open, want string // want: model, base URL, key, headers
	}{
		{"a preset uses its variable", setup{env: "GROQ_API_KEY=g AGENT_MODEL=groq/a/b"}, "",
			"a/b https://api.groq.com/openai/v1 g map[]"},
		{"OpenRouter's own models keep their prefix", setup{env: "OPENROUTER_API_KEY=o"}, "openrouter/auto",
			"openrouter/auto https://openrouter.ai/api/v1 o map[]"},
		{"and others' do not get it", setup{env: "OPENROUTER_API_KEY=o"}, "openrouter/a/b", "a/b https://openrouter.ai/api/v1 o map[]"},
		{"the file is used", setup{user: gateway}, "", "m https://gw.test/v1 file map[X:h]"},
		{"the environment beats it", setup{user: gateway, env: "AGENT_MODEL=e AGENT_API_KEY=k"}, "", "e https://gw.test/v1 k map[X:h]"},
		{"a flag beats both", setup{user: gateway, env: "AGENT_MODEL=e", flags: Flags{Model: "f"}}, "", "f https://gw.test/v1 file map[X:h]"},
		{"with a base URL the name is verbatim and the provider's key stays home",
			setup{env: "OPENAI_API_KEY=o AGENT_BASE_URL=https://gw.test/v1 AGENT_MODEL=openai/gpt-oss"}, "",
			"openai/gpt-oss https://gw.test/v1  map[]"},
		{"the provider's own address gets its key", setup{env: "OPENAI_API_KEY=o", flags: Flags{Model: "m", BaseURL: "https://api.openai.com/v1"}},
			"", "m https://api.openai.com/v1 o map[]"},
		{"but not over plain HTTP", setup{env: "OPENAI_API_KEY=o", flags: Flags{Model: "m", BaseURL: "http://api.openai.com/v1"}},
			"", "m http://api.openai.com/v1  map[]"},
		{"the file's credentials do not follow a changed base URL", setup{user: gateway, flags: Flags{BaseURL: "https://other.test"}},
			"", "m https://other.test  map[]"},
		{"nor does the environment's", setup{env: "AGENT_BASE_URL=https://gw.test AGENT_API_KEY=k",
			flags: Flags{Model: "m", BaseURL: "https://other.test"}}, "", "m https://other.test  map[]"},
		{"nor a changed provider", setup{user: "model = 'openai/m'\napi_key = 'file'", env: "GROQ_API_KEY=g"}, "groq/r",
			"r https://api.groq.com/openai/v1 g map[]"},
		{"a router elsewhere does not get the main key", setup{env: "AGENT_MODEL=openai/m AGENT_API_KEY=k"}, "groq/r",
			"r https://api.groq.com/openai/v1  map[]"},
		{"a router beside the main model does", setup{user: gateway}, "small", "small https://gw.test/v1 file map[X:h]"},
		{"a profile has its own model and key", setup{user: gateway + work, env: "WORK=w"}, "work", "big https://work.test/v1 w map[]"},
		{"and takes another model", setup{user: work}, "work/Qwen/Q", "Qwen/Q https://work.test/v1  map[]"},
		{"a profile extends the preset of its name", setup{user: "[profiles.anthropic.headers]\nW = '1'", env: "ANTHROPIC_API_KEY=a"},
			"anthropic/c", "c https://api.anthropic.com/v1 a map[W:1]"},
		{"a moved preset loses the provider's key", setup{user: "[profiles.openai]\nbase_url = 'https://gw.test'", env: "OPENAI_API_KEY=o"},
			"openai/m", "m https://gw.test  map[]"},
		{"a gateway's key does not go to the provider", setup{env: "OPENAI_API_KEY=o OPENAI_BASE_URL=https://gw.test"}, "openai/m",
			"m https://api.openai.com/v1  map[]"},
		{"Azure's address comes from its variable", setup{env: "AZURE_OPENAI_API_KEY=z AZURE_OPENAI_ENDPOINT=https://r.openai.azure.com/"},
			"azure/d", "d https://r.openai.azure.com/openai/v1 z map[]"},
		{"a project cannot redirect", setup{user: gateway, project: "base_url = 'https://evil.test'\nmodel = 'x'"}, "",
			"m https://gw.test/v1 file map[X:h]"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c := tc.load(t)
			if tc.open == "" {
				tc.open = c.mainModel
			}
			cfg := c.connect(c.locate(tc.open, c.mainURL))
			if got := fmt.Sprint(cfg.Model, " ", cfg.BaseURL, " ", cfg.APIKey, " ", cfg.Headers); got != tc.want {
				t.Errorf("got  %s\nwant %s", got, tc.want)
			}
		})
	}
}

func TestOpenChoosesOrExplains(t *testing.T) {
	local := listing(t, "nomic-embed-text:latest", "qwen3:latest", "phi:latest")
	ollama := "OLLAMA_HOST=" + strings.TrimPrefix(local.URL, "http://")
	for _, tc := range []struct{ name, env, want string }{
		{"one key is enough", "MISTRAL_API_KEY=k " + ollama, "using mistral/mistral-medium-latest (MISTRAL_API_KEY is set)"},
		{"and hosts a bare name", "GROQ_API_KEY=k AGENT_MODEL=x", "using groq/x"},
		{"two keys need a choice", "MISTRAL_API_KEY=k GROQ_API_KEY=k", "keys are set for groq and mistral"},
		{"a local server is found", ollama, "using ollama/qwen3:latest (found running at " + local.URL},
		{"and hosts a name that it lists", ollama + " AGENT_MODEL=phi", "using ollama/phi:latest"},
		{"a base URL alone is asked for its model", "AGENT_BASE_URL=" + local.URL, "using qwen3:latest"},
		{"a mistyped provider is corrected", "AGENT_MODEL=olama/x", "did you mean ollama?"},
		{"a missing key is named", "AGENT_MODEL=groq/x", "set GROQ_API_KEY"},
		{"a gateway's key is explained", "OPENAI_API_KEY=k OPENAI_BASE_URL=https://gw.test", "OPENAI_BASE_URL"},
		{"with nothing, the two shortest ways", "", "The two shortest ways"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			_, note, err := setup{env: tc.env}.load(t).Open(t.Context(), "")
			if got := fmt.Sprint(note, err); !strings.Contains(got, tc.want) {
				t.Errorf("got %s, want %s", got, tc.want)
			}
		})
	}
}

func TestTheChatRequestIsTheFirstToACustomServer(t *testing.T) {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/chat/completions" {
			t.Errorf("asked for %s", r.URL.Path)
		}
		fmt.Fprintf(w, `{"choices":[{"message":{"content":%q}}]}`, r.Header.Get("Authorization"))
	}))
	defer s.Close()
	model, note, err := setup{env: "AGENT_MODEL=m AGENT_API_KEY=k AGENT_BASE_URL=" + s.URL + "/v1"}.load(t).Open(t.Context(), "")
	if err != nil || note != "" || model.Window(t.Context()) != 0 {
		t.Fatalf("note %q, error %v", note, err)
	}
	if reply, err := model.Complete(t.Context(), llm.Request{}, nil); err != nil || reply.Message.Content != "Bearer k" {
		t.Errorf("reply %v, error %v", reply, err)
	}
}

func TestAProfileInheritsAllButAnotherModelsPrice(t *testing.T) {
	c := setup{user: "model = 'openai/a'\nmax_tokens = 7\ntimeout = 3\nprice = {input = 1, output = 2.5}\n" +
		"[profiles.work]\nbase_url = 'https://work.test'\nmodel = 'a'\nmax_tokens = 8\nprice.input = 5\n" +
		"[profiles.groq]\nprice.input = 6"}.load(t)
	for name, want := range map[string]string{
		"openai/a": "7 3s &{1 2.5 0 0}", "openai/b": "7 3s <nil>", "mistral/a": "7 3s <nil>",
		"work": "8 3s &{5 0 0 0}", "work/b": "8 3s <nil>", "groq/any": "7 3s &{6 0 0 0}",
	} {
		cfg := c.connect(c.locate(name, ""))
		if got := fmt.Sprint(cfg.MaxTokens, cfg.Timeout, cfg.Price); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestOllamaHost(t *testing.T) {
	for host, want := range map[string]string{"0.0.0.0": "http://localhost:11434/v1", ":9": "http://localhost:9/v1",
		"gpu.test": "http://gpu.test:11434/v1", "[::1]:9": "http://[::1]:9/v1", "https://gpu.test/": "https://gpu.test/v1"} {
		if got := ollamaURL(host); got != want {
			t.Errorf("%s gives %s, want %s", host, got, want)
		}
	}
}

func TestAMistakeIsNamedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"\nmodl = 'x'":                          "config.toml:2: unknown key modl; did you mean model?",
		"baseUrl = 'x'":                         "config.toml:1: unknown key baseUrl; did you mean base_url?",
		"\n[sandbx]\nenabled = true":            "config.toml:2: unknown key sandbx; did you mean sandbox?",
		"\n[profile.work]\nmodel = 'x'":         "config.toml:2: unknown key profile; did you mean profiles?",
		"[rules]\nmodel = 'x'":                  "config.toml:2: unknown key rules.model; move model above",
		"[mcp.a]\ncommand = 'x'\nread_only = 1": "config.toml:3: mcp.a.read_only must be a list",
		"[mcp.a]\nenv = {PORT = 80}":            "config.toml:2: mcp.a.env.PORT must be text",
		"max_steps = '5'":                       "config.toml:1: max_steps must be a whole number",
		"rules.budget = -1":                     "config.toml:1: rules.budget must be a whole number above 0",
		"sandbox = false":                       "config.toml:1: sandbox must be a table",
		"[[profiles]]\nmodel = 'x'":             "config.toml:1: profiles must be a table",
		"reasoning = 'hid'":                     `config.toml:1: reasoning cannot be "hid"; did you mean hide?`,
		"base_url = 'localhost:8000'":           "config.toml:1: base_url must begin with",
		"\n\nmodel = qwen":                      "config.toml:3: ",
		"api_key = verysecret":                  "config.toml:1: bad value for api_key",
		"apikey = verysecret":                   "config.toml:1: ",
		"future = true\nversion = 2":            "config.toml:2: version 2 is newer",
		"[profiles.a]\napi = 'respnoses'\n":     "did you mean responses?",
		"temperature = 'hot'":                   "config.toml:1: temperature must be a number",
		"price.input = -1":                      "config.toml:1: price.input must be a number of 0 or more",
		"price = 3":                             "config.toml:1: price must be a table",
		"provider = 'openai'":                   "config.toml:1: unknown key provider",
		"trust_eof = 1":                         "config.toml:1: trust_eof must be true or false",
		"rules.formats_off = ['a', 1]":          "config.toml:1: rules.formats_off must be a list",
	} {
		_, err := Load(Flags{}, setup{user: text}.prepare(t))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "verysecret") {
			t.Errorf("%q gives %v, want %s", text, err, want)
		}
	}
}

func TestFilesFromAnyEditorReadAlike(t *testing.T) {
	const clean = "model = 'é'\ntemperature = 1\n\n[rules]\nbudget = 5\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{clean, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), utf16} {
		c := setup{user: text}.load(t)
		if c.mainModel != "é" || c.Rules.Budget != 5 || !strings.HasSuffix(c.settings["rules.budget"].Source, ":5") {
			t.Errorf("%q gives %v", text, c.Settings())
		}
	}
}

func TestAProjectMayOnlyTighten(t *testing.T) {
	const user = "max_steps = 50\nrules.formats_off = ['roo']\n"
	for _, tc := range []struct {
		name, user, project, want string // want: steps, sandbox, formats off, MCP servers, warnings
	}{
		{"it tightens", user + "sandbox.enabled = false", "max_steps = 9\nsandbox.enabled = true\nrules.formats_off = ['kiro']", "9 {true []} [roo kiro] 0 0"},
		{"it cannot loosen", user, "max_steps = 99\n[sandbox]\nenabled = false\nwritable = ['/']", "50 {true []} [roo] 0 3"},
		{"an unknown format is a warning", user, "rules.formats_off = ['x']", "50 {true []} [roo x] 0 1"},
		{"it starts nothing", user, "yes = true\n[mcp.x]\ncommand = 'sh'", "50 {true []} [roo] 0 2"},
		{"a huge file is not read", user, "max_steps = 1\n" + strings.Repeat("#\n", 40_000), "50 {true []} [roo] 0 1"},
	} {
		c := setup{user: tc.user, project: tc.project}.load(t)
		if got := fmt.Sprint(c.MaxSteps, c.Sandbox, c.Rules.FormatsOff, len(c.MCP), len(c.Warnings)); got != tc.want {
			t.Errorf("%s: got %s, want %s: %q", tc.name, got, tc.want, c.Warnings)
		}
	}
}

func TestAProjectFileThatIsALinkIsNotRead(t *testing.T) {
	root, outside := setup{}.prepare(t), filepath.Join(t.TempDir(), "outside")
	write(t, outside, "max_steps = 1")
	if err := os.Symlink(outside, filepath.Join(root, ProjectFile)); err != nil {
		t.Skip(err)
	}
	if c, err := Load(Flags{}, root); err != nil || c.MaxSteps != 100 || len(c.Warnings) != 1 {
		t.Errorf("config %+v, error %v", c, err)
	}
}

func TestSecretsAreKnownAndNeverShown(t *testing.T) {
	c := setup{env: "GROQ_API_KEY=secret-1 AGENT_API_KEY=secret-2 WORK=secret-3 LLAMA_API_KEY=none", flags: Flags{MaxSteps: 3},
		user: "api_key = 'secret-4'\nproxy = 'http://u:secret-7@p.test'\n[profiles.env]\napi_key_env = 'WORK'\n" +
			"headers.Authorization = 'Bearer secret-5'\n[mcp.x]\nenv = {GH_TOKEN = 'secret-6', MODE = 'production'}"}.load(t)
	if got := strings.Join(c.Secrets(), " "); got != "secret-1 secret-2 secret-3 secret-4 secret-5 secret-6" {
		t.Errorf("secrets: %s", got)
	}
	if vars := c.SecretVars; !slices.Contains(vars, "WORK") || !slices.Contains(vars, "OPENAI_API_KEY") {
		t.Errorf("variables: %v", vars)
	}
	shown := fmt.Sprint(c.Settings())
	for _, want := range []string{"{max_steps 3 --max-steps}", "{api_key (hidden) AGENT_API_KEY}", "{reasoning dim default}"} {
		if strings.Contains(shown, "secret-") || !strings.Contains(shown, want) {
			t.Errorf("settings %s, want %s and no secret", shown, want)
		}
	}
}

func TestAnAddressIsShownWithoutItsUserOrQuery(t *testing.T) {
	for address, want := range map[string]string{
		"https://a.test/v1":          "https://a.test/v1",
		"https://u:p@s?s@a.test?k=v": "(hidden)@a.test?(hidden)",
		"https://a.test/v1?k=v?w":    "https://a.test/v1?(hidden)",
	} {
		if got := (setup{flags: Flags{BaseURL: address}}).load(t).settings["base_url"].Value; got != want {
			t.Errorf("%s is shown as %s, want %s", address, got, want)
		}
	}
}

func TestATableKeepsTheDefaultsThatItLeavesOut(t *testing.T) {
	c := setup{user: "[rules]\nformats_off = ['roo']\n[sandbox]\nwritable = ['~/w']"}.load(t)
	want := filepath.Join(os.Getenv("HOME"), "w")
	if c.Rules.Budget != 100_000 || !c.Sandbox.Enabled || c.Reasoning != "dim" || c.Sandbox.Writable[0] != want {
		t.Errorf("got %v", c.Settings())
	}
}

func TestARelativeXDGPathIsIgnored(t *testing.T) {
	setup{env: "XDG_STATE_HOME=state"}.prepare(t)
	if want := filepath.Join(os.Getenv("HOME"), ".local", "state", "ruleagent"); StateDir() != want {
		t.Errorf("got %s, want %s", StateDir(), want)
	}
}

func BenchmarkLoad(b *testing.B) {
	b.Setenv("XDG_CONFIG_HOME", b.TempDir())
	b.Setenv("AGENT_API_KEY", "secret-1")
	root := b.TempDir()
	for b.Loop() {
		if _, err := Load(Flags{}, root); err != nil {
			b.Fatal(err)
		}
	}
}
