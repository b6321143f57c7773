# Wording that leaves a clause open, and what to tell its author.
vague:
  - advice: makes the rule optional; give the instruction, and name any exception
    pattern: '(?i)^(?:always |please )?try to\b|^尽量|^(?:bitte )?versuch(?:e|t|en Sie)?\b|\b(?:möglichst|nach Möglichkeit)\b'
  - advice: leaves the model to guess when; name the condition
    pattern: "(?i)\\b(?:when|where|as) (?:necessary|needed|appropriate)\\.?$|^(?:when|where) necessary|^必要时|^适当|\
      \\b(?:wenn|wo|falls|sofern) (?:nötig|notwendig|sinnvoll|angemessen|erforderlich)\\b|\\b(?:bei Bedarf|gegebenenfalls)\\b"
  - advice: names no standard; say what to do, or give an example
    pattern: "(?i)^(?:always )?(?:write|use|add|implement|ensure|maintain) (?:good|clean|proper|appropriate|high-quality|robust)\\b|\
      \\b(?:follow|use|apply) (?:\\w+ ){0,2}best practices\\.?$|\\b(?:properly|appropriately)\\.?$|遵循.{0,12}最佳实践。?$|\
      ^(?:schreibe?|verwende|nutze) (?:immer )?(?:gut|sauber|ordentlich|angemessen|hochwertig|robust)e[nrs]?\\b|\
      ^(?:befolge|beachte) (?:\\w+ ){0,2}best practices\\.?$|\\b(?:ordentlich|angemessen)\\.?$"

# A sign that a clause goes on to say what it means, or is a label, a table row or a quotation,
# or that it ends in "when needed" and has already said what for.
explained: "[`:：(（|\"“„—?？→]|\\d| - |\\b(?:e\\.g|such as|like|with|using|via|by|instead|unless|from)\\b|\
  \\b(?:z\\. ?B|wie|mit|mittels|durch|statt|außer)\\b|(?i:^use .+ (?:to|for) .+ when needed\\.?$)"

# A sign that what a clause names is not meant to exist: an example, something to make or avoid, or something gone.
# It is matched against the heading and the clause, with § in place of the name.
hypothetical: "(?is)(?:\\b(?:e\\.g|examples?|such as|like|for instance|creat(?:e|es|ed|ing)|generat\\w+|writ(?:es?|ten) to|\
  outputs?|updates?|append|sav(?:e|es|ed)|new|optional|if (?:\\S+ ){0,6}(?:exists?|present|available)|not|no|never|don't|avoid|instead of|\
  remov\\w+|delet\\w+|renamed|moved|formerly|legacy|deprecated|old|planned|future|(?:put|place|go|goes|belongs?) (?:\\S+ ){0,4}(?:in|under)|\
  z\\. ?B|Beispiel\\w*|erstell\\w+|nicht|nie|keine?)\\b|如|例|创建|新建|生成|输出|更新|写入|存放|放[在到入]|保存|不要|禁止|已删除|作成).*§|\
  §.{0,60}(?:\\b(?:if (?:\\S+ ){0,3}(?:exists?|present|available|missing|absent)|optional|generated|created|ignored|gitignored|\
  removed|deleted|no longer|planned|falls vorhanden)\\b|生成|可选|若存在|已删除|のような|作成)"

# A part of a name that stands for any other, or the place where a tool looks for optional settings.
placeholder: '(?i)\.\.|xx|yyyy|nnn|(?:^|[/_.-])(?:foo|bar|my|your|some|name|path/to|\w*name)(?:[/_.-]|$)|/(?-i:(?:[mM]y|[yY]our)[A-Z])|\.local\b|^\.\w+/[\w.]+\.(?:json|toml|ya?ml)$'

# How a clause names each kind of thing; the first group is the name. A kind other than a path is looked for,
# by its definition, in all the files of that name.
references:
  - kind: path
    pattern: '(?m)(?:`|\]\((?:mdc:)?|^\s*\./|[`\s](?:sh|bash|python3?|node|source) )(?:\./|/)?([\w.-]+/[\w./-]*)(?::\d+|#[\w-]+)?(?:[`)\s]|$)'
  - kind: path
    pattern: '(?:\]\((?:mdc:)?|\b(?:[Ss]ee|[Rr]ead|[Ss]iehe) `|[见考] ?`)(?:\./)?([\w-]+\.md)[`)#]'
  - kind: make target
    pattern: '(?m)(?:`|^\s*(?:\$ )?|&& )make ([a-z][\w.-]*)(?:`| +[#&A-Z]| *$)'
    files: '(?:^|/)(?:GNUmakefile|[Mm]akefile(?:\.\w+)?|.+\.mk)$'
    # A variable's value, a pattern rule or an included file may define it too.
    definition: '(?m)^(?:[^\t#:=\n]* )?(?:NAME|[\w-]*%[\w-]*)(?: [^:=\n]*)?:|^\w+\s*[:?+]?=(?:.* )?NAME(?: |\r?$)|^include '
  - kind: package script
    pattern: '\b(?:npm|pnpm|yarn|bun) run ([a-z][\w:-]*\w)(?:[`\s]|$)'
    files: &packages '(?:^|/)package\.json$'
    definition: &script '"NAME"\s*:'
  - kind: package script
    pattern: '(?m)(?:`|^\s*|&& )(?:pnpm|yarn) (\w[\w-]*:[\w:-]*\w|dev|build|lint|test|format|typecheck)(?:[`\s]|$)'
    files: *packages
    definition: *script

# What the Agent Skills specification allows.
skillname: '^[a-z0-9]+(?:-[a-z0-9]+)*$'
