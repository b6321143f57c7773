# Run this through `make dist`, which builds bin/agent first.
version: 2
project_name: ruleagent

before:
  hooks:
    - sh -c 'rm -rf bin/share && mkdir -p bin/share/man bin/share/completions'
    - sh -c 'cd bin/share/man && CGO_ENABLED=0 go run -trimpath ../../../cmd/internal/man && gzip -9n *.1'
    - sh -c 'for shell in bash zsh fish; do bin/agent completion $shell >bin/share/completions/agent.$shell || exit; done'

builds:
  - &build
    id: agent
    main: ./cmd/agent
    binary: agent
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X ruleagent/cmd/internal/cli.version={{ .Version }}"]
    hooks:
      post:
        - sh -c 'test $(wc -c <"$0") -lt 31457280 || { echo "$0 is not under 30 MiB"; exit 1; }' "{{ .Path }}"
  # Hooks run it by this name, since Cursor's program is called agent too.
  - { <<: *build, id: ruleagent, binary: ruleagent }

# With no remote, goreleaser sees neither tag nor commit, so `make dist` supplies the version.
snapshot:
  version_template: "{{ .Env.VERSION }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - { goos: windows, formats: [zip] }
    files:
      - LICENSE
      - { src: bin/share/man/*, dst: man, strip_parent: true }
      - { src: bin/share/completions/*, dst: completions, strip_parent: true }

nfpms:
  - formats: [deb]
    ids: [agent]
    maintainer: The ruleagent contributors <maintainers@ruleagent.invalid>
    description: A terminal coding agent whose rules you can prove
    license: MIT
    section: devel
    recommends: [git]
    scripts:
      postinstall: packaging/postinstall.sh
    contents:
      - { src: packaging/apparmor/ruleagent, dst: /etc/apparmor.d/ruleagent, type: config }
      - { src: /usr/bin/agent, dst: /usr/bin/ruleagent, type: symlink }
      - { src: LICENSE, dst: /usr/share/doc/ruleagent/copyright }
      - { src: bin/share/man/*, dst: /usr/share/man/man1/ }
      - { src: bin/share/completions/agent.bash, dst: /usr/share/bash-completion/completions/agent }
      - { src: bin/share/completions/agent.zsh, dst: /usr/share/zsh/vendor-completions/_agent }
      - { src: bin/share/completions/agent.fish, dst: /usr/share/fish/vendor_completions.d/agent.fish }

checksum:
  name_template: checksums.txt
