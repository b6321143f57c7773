PREFIX ?= $(HOME)/.local
BIN = $(DESTDIR)$(PREFIX)/bin
WITH_MODEL = testdata/scripts/with-model.sh
GORELEASER ?= $(if $(shell command -v goreleaser),goreleaser,go run github.com/goreleaser/goreleaser/v2@v2.11.2)
LIVE = go test -count=1 -tags live -run Live -v -timeout 30m ./llm
LOOPBACK_ONLY = unshare --map-root-user --net sh -c 'ip link set lo up && exec \"\$$@\"' sh

.PHONY: build test test-race demo demo-local install lint test-live test-interop bench eval dist

build:
	CGO_ENABLED=0 go build -trimpath -ldflags '-s -w' -o bin/agent ./cmd/agent

# Go's test cache cannot see that the end-to-end tests build the binary.
test:
	go test -count=1 ./...

# The end-to-end tests are left out, since the binary that they build has no race detector.
test-race:
	CGO_ENABLED=1 go test -race $$(go list ./... | grep -v /e2e$$)

demo: build
	@testdata/scripts/demo.sh bin/agent

# This downloads a small model, 2 to 4 GB, so it is never the default.
demo-local: build
	@testdata/scripts/demo.sh bin/agent --local

# Cursor's program is called agent too. Go records in each binary what it was built from, so none is run to find out.
install: build
	install -d '$(BIN)'
	@for name in ruleagent agent; do \
		file='$(BIN)'/$$name; \
		if [ -e "$$file" -o -L "$$file" ] && ! go version -m "$$file" 2>/dev/null | grep -q 'path.ruleagent/cmd/agent$$'; then \
			echo "$$file is another program, and is left as it is." >&2; \
			[ $$name = agent ] || exit 1; \
			echo "Start ours as ruleagent, or choose another PREFIX." >&2; \
		else \
			install -m 755 bin/agent "$$file" && echo "Installed $$file" || exit 1; \
		fi; \
	done

lint:
	test -z "$$(gofmt -l . | tee /dev/stderr)"
	go build ./...
	go vet -tags live ./...
	golangci-lint run --build-tags live

# A snapshot needs no tag and no remote, and publishes nothing. Its version is that of a plain build.
dist: build
	VERSION=$(or $(VERSION),$$(bin/agent --version | sed 's/.* //')) \
		$(GORELEASER) release --snapshot --clean --parallelism 1

bench: build
	go run ./cmd/internal/bench $(ARGS)

# llama.cpp caches several prompts. In Ollama, each router call would evict the main one.
eval: build
	$(if $(AGENT_MODEL),,$(WITH_MODEL) --server llamacpp) go run ./cmd/internal/eval $(ARGS)

# The small window lets a test overflow it quickly.
test-live:
ifneq ($(AGENT_BASE_URL)$(AGENT_MODEL),)
	$(LIVE)
else
	DEMO_CONTEXT=2048 $(WITH_MODEL) --server llamacpp $(LIVE)
	DEMO_CONTEXT=2048 $(WITH_MODEL) --server ollama \
		sh -c 'AGENT_BASE_URL=http://$$OLLAMA_HOST/v1 AGENT_MODEL=$${AGENT_MODEL#ollama/} $(LIVE)'
endif

# MCP, ACP and hooks against programs that others wrote, about 1.5 GB of them. It needs Node.js 22 or later, and for
# the hooks' hosts, which get no network but loopback, Linux with unshare and ip.
test-interop:
	dir=$$(mktemp -d) && trap 'rm -rf "$$dir"' EXIT && \
	npm install --prefix "$$dir" --ignore-scripts --no-audit --no-fund \
		@modelcontextprotocol/server-everything@2026.8.31 @modelcontextprotocol/sdk@1.32.3 \
		@agentclientprotocol/sdk@2.12.1 zod@4 \
		@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @qwen-code/qwen-code@0.24.4 @google/gemini-cli@0.72.0 && \
	MCP_INTEROP_DIR="$$dir" go test -count=1 -run Interop -v ./cmd/internal/mcp && \
	ACP_INTEROP_DIR="$$dir" go test -count=1 -run ACPInterop -v ./cmd/internal/e2e && \
	HOOK_INTEROP_DIR="$$dir" go test -count=1 -run HookInterop -v -exec "$(LOOPBACK_ONLY)" ./cmd/internal/e2e
