package llm

import (
	"slices"
	"strings"
)

// Provider is a preset for one kind of server.
type Provider struct {
	Name    string
	BaseURL string // empty when each customer has their own
	KeyVar  string // the environment variable that usually holds its key
	Model   string // a reasonable first model; empty when there is no telling
	Local   bool   // run by the user: it needs no key, and may be slow
}

const (
	ollama   = "ollama"
	llamaCpp = "llama.cpp"
)

var providers = []Provider{
	{"openai", "https://api.openai.com/v1", "OPENAI_API_KEY", "gpt-5.5", false},
	{"anthropic", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "claude-sonnet-4-6", false},
	{"gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", "gemini-flash-latest", false},
	{"openrouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "openrouter/auto", false},
	{"deepseek", "https://api.deepseek.com", "DEEPSEEK_API_KEY", "deepseek-v4-flash", false},
	{"groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY", "openai/gpt-oss-120b", false},
	{"mistral", "https://api.mistral.ai/v1", "MISTRAL_API_KEY", "mistral-medium-latest", false},
	{"dashscope", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY", "qwen-plus", false},
	{"azure", "", "AZURE_OPENAI_API_KEY", "", false},
	{ollama, "http://localhost:11434/v1", "", "", true},
	{"lmstudio", "http://localhost:1234/v1", "LM_API_TOKEN", "", true},
	{llamaCpp, "http://localhost:8080/v1", "LLAMA_API_KEY", "", true},
	{"vllm", "http://localhost:8000/v1", "VLLM_API_KEY", "", true},
}

// Providers lists the presets.
func Providers() []Provider { return slices.Clone(providers) }

// A quirk is one way in which a server wants requests to differ from the textbook.
type quirk string

type quirks map[quirk]bool

const (
	needReasoning    quirk = "need_reasoning"    // every assistant message carries reasoning_content
	noReasoning      quirk = "no_reasoning"      // reasoning is never sent back
	signCalls        quirk = "sign_calls"        // unsigned tool calls carry Google's placeholder signature
	plainIDs         quirk = "plain_ids"         // call ids are nine letters or digits, and never recur
	alternate        quirk = "alternate"         // a user message follows only an assistant or system message
	emptyContent     quirk = "empty_content"     // a message of tool calls alone has "content":""
	completionTokens quirk = "completion_tokens" // the output cap is max_completion_tokens
	cacheMarks       quirk = "cache_marks"       // nothing is cached unless marked
	noStreamOptions  quirk = "no_stream_options"
	noTemperature    quirk = "no_temperature"
	noEffort         quirk = "no_effort"
	noSchema         quirk = "no_schema"
	responses        quirk = "responses"
)

// protocols are spoken in place of Chat Completions. Each is a quirk with the name that Config.API gives it.
var protocols = map[quirk]func(*exchange) error{responses: (*exchange).streamResponses}

// presumed gives the beginnings of "provider/model" that have a quirk. The rest is learned: see failures.toml.
var presumed = map[quirk]string{
	completionTokens: "openai/ azure/",
	needReasoning:    "deepseek/",
	noReasoning:      "groq/",
	plainIDs:         "mistral/",
	alternate:        "mistral/",
	cacheMarks:       "openrouter/anthropic/ openrouter/qwen/",
	responses: "openai/gpt-5 openai/gpt-6 openai/o1 openai/o3 openai/o4 openai/codex " +
		"azure/gpt-5 azure/gpt-6 azure/o1 azure/o3 azure/o4 azure/codex",
}

func quirksFor(cfg Config) quirks {
	q := quirks{}
	begins := func(prefix string) bool { return strings.HasPrefix(cfg.Provider+"/"+cfg.Model, prefix) }
	for name, prefixes := range presumed {
		q[name] = slices.ContainsFunc(strings.Fields(prefixes), begins)
	}
	if cfg.API != "" {
		for name := range protocols {
			q[name] = cfg.API == string(name)
		}
	}
	return q
}
