# What the checks that know syntax need to know of each language. Every cell has fixtures in
# agent/internal/astgrep/testdata, since a grammar's node names can change with no error.
#
# name        ast-grep's name for the language. A row without one is a language that it lacks
# extensions  the first is one by which ast-grep knows the language
# data        no source code: a check's subject only where its patterns ask for it
# contexts    where to put a pattern of some form, and which node it then is, if the grammar misreads it alone
# documented  matches the line above a declaration and its own line, where only position makes a comment documentation
# cells       ast-grep rules. A missing one means "not run".
#             $NAME gives a match its name and its line. $EXPORTS says that the first letter's case is not style.
#   error             what could not be parsed: $NAME is an error, or holds a token that the parser had to make up
#   function          what function-lines measures
#   scope             every function, with or without a name: it owns parameters, and nesting starts again in it
#   parameter, block  what parameters and nesting count
#   *-name            the names of each subject, less those that their author could not choose
#   public, interface-method   such declarations that lack documentation
#
# ast-grep prints the whole text of every node that "inside" or "has" found, except under "not". So frequent matches
# put those in "not: {not: ...}".

# Lines that may stand between a waiver and its declaration.
attribute: '^\s*(?:@|#?\[)'
# Comments that are no documentation.
directive: '^\s*//(?:[a-z0-9]+:\S|nolint|export |\s*agent:allow)'
# Lines after a function's last statement that Python's grammar gives to it.
trailer: '^\s*(?:#.*)?$'
# File names that tools or custom dictate.
exempt: '^(?:[.\[(+$@]|__\w+__\.|(?:README|LICEN[CS]E|CHANGELOG|CONTRIBUTING|CODE_OF_CONDUCT|CODEOWNERS|SECURITY|NOTICE|AUTHORS|AGENTS|CLAUDE|GEMINI|SKILL|MANIFEST|Cargo|[A-Z][a-z]+file|index|main|package-info|module-info)(?:\.|$)|CMakeLists\.txt|package(?:-lock)?\.json|go\.(?:mod|sum))'
# A file of each language that has named checks, to try an example in when its check names no extension.
examples: [a.go, a.py, a.ts, a.tsx, a.js, a.cs, a.java, a.rs]
# Styles allow the marks that languages put around a name, and scripts that have no capitals.
styles:
  camelCase: '^(r#)?[_$#@]*([\p{Ll}\p{Lo}][\pL\pM\pN]*)?[_$]*$'
  PascalCase: '^(r#)?[_$#@]*([\p{Lu}\p{Lo}][\pL\pM\pN]*)?[_$]*$'
  snake_case: '^(r#)?[$#@]*[\p{Ll}\p{Lo}\pM\pN_]+\$?$'
  kebab-case: '^_*[\p{Ll}\p{Lo}\pM\pN-]+$'

shared:
  - &call '^(?:[\w$.:>-]+\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))+$' # one call, or a chain of them
  - &c-contexts [{form: *call, context: 'void f() { %s; }', selector: call_expression}]
  - &name {pattern: $NAME}
  - &named {has: {field: name, pattern: $NAME}}
  - &error {kind: ERROR, pattern: $NAME}
  - &made-up {stopBy: end, has: {regex: '^$'}, pattern: $NAME}
  - &errors-only {error: *error}
  - &constant {regex: '^_*[A-Z][A-Z0-9_]*$'}

languages:
  - name: go
    extensions: [go]
    contexts: [{form: *call, context: 'func _() { %s }', selector: call_expression}]
    documented: '^\s*//|\*/\s*\n|\n\s+[A-Z].*//(?:[^ a]| [^a]| ?a[^g])'
    cells:
      error: {any: [*error, {kind: source_file, has: {<<: *made-up, not: {kind: raw_string_literal}}}]}
      scope: &go-scope
        any: [{kind: function_declaration, <<: *named}, {kind: method_declaration, <<: *named},
          {kind: method_elem, <<: *named}, {kind: func_literal}]
      function:
        all: [*go-scope, {has: {field: body, kind: block}}]
        not: {inside: {stopBy: end, <<: *go-scope}}
      parameter:
        any: [{kind: identifier}, &go-parameter {any: [{kind: parameter_declaration}, {kind: variadic_parameter_declaration}]}]
        not:
          not:
            any:
              - inside: {<<: *go-parameter, inside: &go-parameters {kind: parameter_list, inside: {field: parameters, not: {kind: func_literal}, <<: *go-scope}}}
              - {inside: *go-parameters, not: {has: {kind: identifier}}}
      block:
        any:
          - {kind: if_statement, not: {inside: {kind: if_statement, field: alternative}}}
          - kind: for_statement
          - kind: expression_switch_statement
          - kind: type_switch_statement
          - kind: select_statement
      variable-name:
        kind: identifier
        pattern: $NAME
        not:
          not:
            inside:
              any:
                - {kind: var_spec, inside: {stopBy: end, kind: block}}
                - kind: expression_list
                  precedes: {regex: '^:=$'}
      function-name:
        any: [{kind: function_declaration}, {kind: method_declaration}, {kind: method_elem}]
        has: &go-name {field: name, all: [*name, {pattern: $EXPORTS}]}
        not: &go-test
          any:
            - {kind: function_declaration, has: {field: name, regex: '^(Test|Benchmark|Example|Fuzz)($|[^a-z])|^(main|init)$'}}
            - {kind: method_declaration, has: {field: name, regex: '^Test[^a-z]'}}
      type-name: {any: [{kind: type_spec}, {kind: type_alias}], has: *go-name}
      interface-name: {kind: type_spec, all: [{has: {field: type, kind: interface_type}}, {has: *go-name}]}
      public:
        has: &go-exported {field: name, pattern: $NAME, regex: '^\p{Lu}'}
        not: *go-test
        any:
          - kind: function_declaration
          - kind: method_declaration
            has: {field: receiver, has: {has: {field: type, regex: '^\*?\p{Lu}'}}}
            # These say what they do by the interface that they implement.
            not: {has: {field: name, regex: '^(Error|String|Unwrap|Read|Write|ServeHTTP|Len|Less|Swap)$'}}
          - any: [{kind: type_spec}, {kind: type_alias}, {kind: const_spec}, {kind: var_spec}]
            all:
              - not: {inside: {stopBy: end, kind: block}}
              - not: # in a group that has a comment
                  inside:
                    stopBy: end
                    regex: '^(type|const|var)\s*\('
                    follows: {kind: comment}
      interface-method:
        kind: method_elem
        inside: {kind: interface_type, inside: {kind: type_spec}}
        <<: *named

  - name: python
    extensions: [py, pyi]
    cells:
      error: {any: [*error, {kind: module, has: *made-up}]}
      function: &py-function {kind: function_definition, <<: *named}
      scope: {any: [*py-function, {kind: lambda}]}
      parameter:
        any: [{kind: identifier}, {kind: typed_parameter}, {kind: default_parameter}, {kind: typed_default_parameter},
          {kind: list_splat_pattern}, {kind: dictionary_splat_pattern}]
        not:
          not:
            not: {regex: '^(self|cls|mcs|mcls)\b', nthChild: {position: 1, ofRule: {not: {kind: comment}}}}
            inside:
              kind: parameters
              inside:
                not: &py-override {follows: {stopBy: end, kind: decorator, regex: '^@(\w+\.)?overrides?\b'}}
      block:
        any: [{kind: if_statement}, {kind: for_statement}, {kind: while_statement}, {kind: try_statement},
          {kind: with_statement}, {kind: match_statement}]
      variable-name:
        kind: identifier
        pattern: $NAME
        not:
          not:
            not: *constant
            all:
              - inside: {stopBy: &py-scope {any: [{kind: function_definition}, {kind: class_definition}]}, kind: function_definition}
              - any:
                  - inside: {kind: as_pattern_target}
                  - inside:
                      field: left
                      any: [{kind: assignment}, {kind: for_statement}, {kind: for_in_clause}]
                  - inside: {kind: named_expression, field: name}
                  - inside: {any: [{kind: pattern_list}, {kind: tuple_pattern}, {kind: list_pattern}]}
                  - inside: {kind: list_splat_pattern, inside: {any: [{kind: pattern_list}, {kind: tuple_pattern}, {kind: list_pattern}]}}
              - not: # declared elsewhere
                  inside:
                    stopBy: end
                    kind: block
                    has: {any: [{kind: global_statement}, {kind: nonlocal_statement}], has: *name}
              - not: # a class, made by a call or used as one
                  regex: '^_*[A-Z][a-zA-Z0-9]*$'
                  any:
                    - inside:
                        kind: assignment
                        has: {field: right, regex: '^([\w.]+\.)?(type|namedtuple|NamedTuple|TypedDict|TypeVar|NewType|Enum|\w*_model|\w+_factory|declarative_base)\(|^([\w.]+\.)?[A-Z]\w*(\[|$)'}
                    - inside: {stopBy: end, kind: function_definition, has: {stopBy: end, kind: call, has: {field: function, pattern: $NAME}}}
      function-name:
        all:
          - *py-function
          - not:
              any:
                - *py-override
                - has: {field: name, regex: '^__\w+__$|^(setUp|tearDown|asyncSetUp|asyncTearDown)(Class|Module|TestData)?$|^(visit|do)_[A-Z]'}
                - all: # an override that has no decorator to say so
                    - inside: {stopBy: *py-scope, kind: class_definition, has: {field: superclasses, regex: '\w'}}
                    - any:
                        - has: {field: name, regex: '^(handleError|format(Time|Exception|Message|Stack)|(should|do)Rollover|runTest|(start|end)(Element|Document)(NS)?|\w+Event)$'}
                        - has: {stopBy: end, pattern: super().$NAME}
      type-name: {kind: class_definition, <<: *named}
      interface-name:
        kind: class_definition
        all: [*named, &py-interface {has: {field: superclasses, regex: '\b(Protocol|ABC|ABCMeta)\b'}}]
      public:
        all:
          - *py-scope
          - has: {field: name, pattern: $NAME, not: {regex: '^(_|test_|Test[A-Z]|(setUp|tearDown)(Class)?$)'}}
          - not: {inside: {stopBy: end, any: [{kind: function_definition}, {kind: class_definition, has: {field: name, regex: '^_'}}]}}
          - &py-undocumented
            not:
              any:
                - *py-override
                - follows: {stopBy: end, kind: decorator, regex: '\b(overload|setter|deleter)$'}
                - has:
                    field: body
                    has:
                      kind: expression_statement
                      nthChild: {position: 1, ofRule: {not: {kind: comment}}}
                      has: {any: [{kind: string}, {kind: concatenated_string}]}
      interface-method:
        all: [*py-function, *py-undocumented, {not: {has: {field: name, regex: '^__init__$'}}}]
        any:
          - follows: {stopBy: end, kind: decorator, regex: '\babstractmethod$'}
          - inside: {stopBy: *py-scope, kind: class_definition, has: {field: superclasses, regex: '\bProtocol\b'}}

  - name: typescript
    extensions: [ts, mts, cts]
    cells: &typescript
      error: &js-error {any: [*error, {kind: program, has: *made-up}]}
      scope:
        any:
          - &js-scope
            any:
              - &js-declared
                any: [{kind: function_declaration}, {kind: generator_function_declaration}, {kind: method_definition}]
                <<: *named
              - &js-assigned
                all:
                  - &js-lambda {any: [{kind: arrow_function}, {kind: function_expression}, {kind: generator_function}]}
                  - any:
                      - inside:
                          field: value
                          any: [*named, {has: {field: key, pattern: $NAME}}, {has: {field: property, pattern: $NAME}}]
                      - inside: {kind: assignment_expression, has: {field: left, has: {field: property, pattern: $NAME}}}
              - *js-lambda
          - &ts-signature
            any: [{kind: method_signature}, {kind: abstract_method_signature}, {kind: function_signature}]
            <<: *named
      function: &js-function
        any:
          - *js-declared
          - *js-assigned
          - all:
              - &js-callback # a suite of tests and a module's wrapper only hold other functions
                all: [*js-lambda]
                not:
                  inside:
                    any:
                      - {kind: arguments, inside: {has: {field: function, regex: '^(\w+\.)?(describe|suite|context)\b'}}}
                      - {kind: parenthesized_expression, inside: {kind: call_expression, field: function}}
              - not:
                  inside:
                    stopBy: end
                    any: [*js-callback, {kind: function_declaration}, {kind: generator_function_declaration}, {kind: method_definition}]
      parameter:
        any: [{kind: required_parameter}, {kind: optional_parameter}]
        not:
          not:
            not: {regex: '^this\b'}
            inside:
              kind: formal_parameters
              inside:
                any: [*js-declared, *js-assigned, *ts-signature]
                not: &ts-override {has: {kind: override_modifier}}
      block: &js-block
        any:
          - {kind: if_statement, not: {inside: {kind: else_clause}}}
          - kind: for_statement
          - kind: for_in_statement
          - kind: while_statement
          - kind: do_statement
          - kind: switch_statement
          - kind: try_statement
      variable-name: &js-variable
        kind: identifier
        pattern: $NAME
        not:
          not:
            all:
              - any:
                  - inside: {kind: variable_declarator, field: name}
                  - inside: {kind: for_in_statement, field: left, has: {field: kind, regex: '.'}}
                  - inside: {kind: catch_clause, field: parameter}
                  - any: # the shorthand { a_b } is left out: its name is the object's
                      - inside: {any: [{kind: array_pattern}, {kind: rest_pattern}]}
                      - inside: {kind: pair_pattern, field: value}
                      - inside: {kind: assignment_pattern, field: left}
                    inside: {stopBy: {any: [{kind: formal_parameters}, {kind: statement_block}]}, any: [{kind: variable_declarator}, {kind: for_in_statement}]}
              - inside:
                  stopBy: end
                  any: [{kind: statement_block}, {kind: for_statement}, {kind: for_in_statement}]
              - not: {<<: *constant, inside: {stopBy: end, kind: lexical_declaration, regex: '^const'}}
              - not: # a class or a component
                  regex: '^[A-Z][a-zA-Z0-9]*$'
                  any:
                    - inside: {has: {field: value, any: [*js-lambda, {kind: class}, {regex: '^require\('}]}}
                    - inside:
                        stopBy: end
                        kind: statement_block
                        has: {stopBy: end, pattern: $NAME, follows: {regex: '^(<|new|extends|instanceof)$'}}
      function-name:
        any: [*js-declared, *js-assigned, *ts-signature]
        not:
          any:
            - *ts-override
            - inside: {stopBy: end, kind: ambient_declaration}
            - &js-not-chosen
              any:
                - has: {field: name, regex: '^(constructor$|[\[''"0-9]|UNSAFE_|(GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)$)'}
                - inside: {any: [{kind: pair}, {kind: assignment_expression}]} # keys are often another's to choose
                - {kind: method_definition, inside: {kind: object}}
                - all: # a component, or a constructor
                    - any: [{has: &capital {field: name, regex: '^[A-Z][a-zA-Z0-9]*$'}}, {inside: {has: *capital}}]
                    - not: {kind: method_definition}
                    - regex: '</|/>|\buse[A-Z]\w*[(<]|\bcreateElement\(|\breturn (null|children)\b|\bthis\.\w+ = '
      type-name:
        any: [{kind: class_declaration}, {kind: abstract_class_declaration}, {kind: interface_declaration},
          {kind: type_alias_declaration}, {kind: enum_declaration}]
        <<: *named
      interface-name: {kind: interface_declaration, <<: *named}
      public:
        any:
          - &js-export
            kind: export_statement
            all:
              - any:
                  - all:
                      - has: {field: declaration, any: [*named, {has: {kind: variable_declarator, has: {field: name, kind: identifier, pattern: $NAME}}}]}
                      - not: {follows: {stopBy: end, kind: export_statement, has: *named}} # an overload
                  - has: {field: value, any: [*js-lambda, {kind: class}]}
              - &js-undocumented
                not:
                  follows: &js-doc
                    stopBy: {not: {any: [{kind: comment}, {kind: decorator}]}}
                    kind: comment
                    regex: '^/\*\*'
                    not: {regex: '@(file|fileoverview|license|packageDocumentation)\b'}
              - not: {has: {kind: comment, regex: '^/\*\*'}}
          - any: [{kind: method_definition}, {kind: abstract_method_signature}, {kind: method_signature},
              {kind: public_field_definition, has: {field: value, <<: *js-lambda}}]
            all:
              - &js-member
                has: {field: name, pattern: $NAME, not: {regex: '^([#_\[]|constructor$)'}}
                inside: {kind: class_body, inside: {inside: {kind: export_statement}}}
              - *js-undocumented
              - &js-first {not: {follows: {stopBy: end, has: {field: name, pattern: $NAME}}}}
            not: {any: [*ts-override, {has: {kind: accessibility_modifier, regex: '^pr'}}]}
      interface-method:
        kind: method_signature
        inside: {inside: {kind: interface_declaration}}
        all: [*named, *js-undocumented, *js-first]

  - {name: tsx, extensions: [tsx], cells: *typescript}

  - name: javascript
    extensions: [js, jsx, mjs, cjs]
    cells:
      error: *js-error
      scope: *js-scope
      function: *js-function
      parameter:
        any: [{kind: identifier}, {kind: assignment_pattern}, {kind: rest_pattern}, {kind: object_pattern}, {kind: array_pattern}]
        not:
          not:
            inside: {kind: formal_parameters, inside: {any: [*js-declared, *js-assigned]}}
      block: *js-block
      variable-name: *js-variable
      function-name: {any: [*js-declared, *js-assigned], not: *js-not-chosen}
      type-name: {kind: class_declaration, <<: *named}
      interface-name: &nothing {kind: program, not: {kind: program}}
      public: {any: [*js-export, {kind: method_definition, all: [*js-member, *js-undocumented, *js-first]}]}
      interface-method: *nothing

  - name: csharp
    extensions: [cs]
    cells:
      error: {any: [*error, {kind: compilation_unit, has: *made-up}]}
      scope:
        any:
          - &cs-function
            any:
              - any: [{kind: method_declaration}, {kind: constructor_declaration}, {kind: destructor_declaration},
                  {kind: local_function_statement}, {kind: accessor_declaration}]
                <<: *named
              - {kind: operator_declaration, has: {field: operator, pattern: $NAME}}
              - kind: conversion_operator_declaration
          - kind: lambda_expression
          - kind: anonymous_method_expression
      function: {<<: *cs-function, has: {field: body, regex: '.'}}
      parameter:
        any: [{kind: parameter, not: {regex: '^this\s'}}, {kind: identifier, inside: {kind: parameter_list, field: name}}]
        not:
          not:
            inside:
              kind: parameter_list
              inside:
                <<: *cs-function
                not: &cs-dictated {has: {any: [{kind: modifier, regex: '^(override|extern)$'}, {kind: explicit_interface_specifier}]}}
      block:
        any:
          - {kind: if_statement, not: {inside: {kind: if_statement, field: alternative}}}
          - {kind: using_statement, not: {inside: {kind: using_statement}}}
          - kind: for_statement
          - kind: foreach_statement
          - kind: while_statement
          - kind: do_statement
          - kind: switch_statement
          - kind: try_statement
          - kind: lock_statement
      variable-name:
        kind: identifier
        pattern: $NAME
        not:
          not:
            any:
              - inside: {kind: foreach_statement, field: left}
              - inside: {kind: tuple_pattern}
              - inside:
                  field: name
                  any:
                    - kind: declaration_expression
                    - kind: declaration_pattern
                    - kind: catch_declaration
                    - kind: variable_declarator
                      inside:
                        inside:
                          not: {any: [{kind: field_declaration}, {kind: event_field_declaration}, {has: {kind: modifier, regex: '^const$'}}]}
      function-name:
        any: [{kind: method_declaration}, {kind: local_function_statement}]
        <<: *named
        not:
          any:
            - *cs-dictated
            - &cs-test {has: {kind: attribute_list, regex: '(Fact|Theory|Test|TestCase|TestCaseSource|TestMethod|Benchmark)[\](,]'}}
            - has: {field: parameters, regex: '^\(object\?? \w+, [\w.]*EventArgs'} # named by a designer: Button_Click
      type-name: &cs-type
        any: [{kind: class_declaration}, {kind: struct_declaration}, {kind: record_declaration}, {kind: enum_declaration},
          {kind: interface_declaration}, {kind: delegate_declaration}]
        <<: *named
      interface-name: {kind: interface_declaration, <<: *named}
      public:
        any: [*cs-type, {kind: method_declaration}, {kind: property_declaration}]
        all:
          - *named
          - any:
              - &cs-public {has: {kind: modifier, regex: '^public$'}}
              - {inside: {inside: {kind: interface_declaration}}, not: {has: {kind: modifier, regex: '^(private|internal|protected)$'}}}
          - not: {inside: {stopBy: end, kind: declaration_list, inside: {not: {any: [*cs-public, {kind: namespace_declaration}]}}}}
          - not: {any: [*cs-dictated, *cs-test, {has: {kind: modifier, regex: '^partial$'}}, {has: {field: body, has: *cs-test}}]}
          - &cs-undocumented
            not:
              any:
                - follows: &cs-doc
                    stopBy: {not: {regex: '^(//|/\*|#(pragma|nullable|region|endregion))'}}
                    kind: comment
                    regex: '^(///([^/]|$)|/\*\*)'
                - has: {kind: comment, regex: '^///([^/]|$)'}
                - {nthChild: 2, inside: {kind: preproc_if, follows: *cs-doc}}
      interface-method:
        kind: method_declaration
        inside: {stopBy: {kind: declaration_list}, kind: declaration_list, inside: {kind: interface_declaration}}
        all: [*named, *cs-undocumented, {not: *cs-dictated}]

  - name: java
    extensions: [java]
    cells:
      error: *js-error
      scope:
        any:
          - &java-function
            any: [{kind: method_declaration}, {kind: constructor_declaration}, {kind: compact_constructor_declaration}]
            <<: *named
          - kind: lambda_expression
      function: {all: [*java-function, {has: {field: body, regex: '.'}}]}
      parameter:
        any: [{kind: formal_parameter}, {kind: spread_parameter}]
        not:
          not:
            inside:
              inside:
                <<: *java-function
                not: &java-override {has: {kind: modifiers, regex: '@(java\.lang\.)?Override\b'}}
      block:
        any:
          - {kind: if_statement, not: {inside: {kind: if_statement, field: alternative}}}
          - kind: for_statement
          - kind: enhanced_for_statement
          - kind: while_statement
          - kind: do_statement
          - kind: switch_expression
          - kind: try_statement
          - kind: try_with_resources_statement
          - kind: synchronized_statement
      variable-name:
        kind: identifier
        pattern: $NAME
        not:
          not:
            inside:
              field: name
              any: [{kind: variable_declarator, inside: {kind: local_variable_declaration}}, {kind: enhanced_for_statement},
                {kind: resource}, {kind: catch_formal_parameter}, {kind: instanceof_expression}]
            not: {<<: *constant, inside: {inside: {has: {kind: modifiers, regex: '\bfinal\b'}}}}
      function-name:
        kind: method_declaration
        <<: *named
        not:
          any:
            - *java-override
            - &java-test {has: {kind: modifiers, regex: '@\w*Test\b|@(Before|After)(Each|All|Class)?\b'}}
            - has: {field: name, regex: '^test[A-Z_]'}
      type-name: &java-type
        any: [{kind: class_declaration}, {kind: interface_declaration}, {kind: enum_declaration}, {kind: record_declaration},
          {kind: annotation_type_declaration}]
        <<: *named
      interface-name: {kind: interface_declaration, <<: *named}
      public:
        any: [*java-type, {kind: method_declaration}]
        all:
          - *named
          - &java-public
            any:
              - has: {kind: modifiers, has: {regex: '^public$'}}
              - {inside: {kind: interface_body}, not: {has: {kind: modifiers, has: {regex: '^private$'}}}}
          - not: {inside: {stopBy: end, any: [{kind: class_body}, {kind: interface_body}, {kind: enum_body}], inside: {not: *java-public}}}
          - not: {any: [*java-test, {has: {field: body, has: *java-test}}]}
          - &java-undocumented
            not:
              any:
                - *java-override
                - follows: {stopBy: {not: {regex: '^/[/*]'}}, regex: '^(/\*\*|///)'}
                - has: {kind: modifiers, has: {kind: block_comment, regex: '^/\*\*'}}
      interface-method: {kind: method_declaration, inside: {kind: interface_body}, all: [*named, *java-undocumented]}

  - name: rust
    extensions: [rs]
    cells:
      error: {any: [*error, {kind: source_file, has: {<<: *made-up, not: {any: [{kind: line_comment}, {kind: block_comment}, {kind: raw_string_literal}]}}}]}
      function: &rust-function {kind: function_item, <<: *named}
      scope: {any: [*rust-function, {kind: function_signature_item, <<: *named}, {kind: closure_expression}]}
      parameter:
        kind: parameter
        not:
          not:
            not: {regex: '^(mut )?self\b'}
            inside:
              kind: parameters
              inside:
                any: [{kind: function_item}, {kind: function_signature_item}]
                not: &rust-dictated
                  inside: {inside: {any: [{kind: impl_item, has: {field: trait, regex: '.'}}, {kind: foreign_mod_item}]}}
      block:
        any:
          - {kind: if_expression, not: {inside: {kind: else_clause}}}
          - kind: for_expression
          - kind: while_expression
          - kind: loop_expression
          - kind: match_expression
      variable-name:
        kind: identifier
        pattern: $NAME
        not:
          not:
            any:
              - inside: {field: pattern, any: [{kind: let_declaration}, {kind: for_expression}]}
              - not: {regex: '^[A-Z]'} # in a pattern, that is a variant or a constant
                all:
                  - inside: {any: [{kind: tuple_pattern}, {kind: tuple_struct_pattern}, {kind: slice_pattern}, {kind: mut_pattern},
                      {kind: ref_pattern}, {kind: reference_pattern}, {kind: field_pattern}]}
                  - inside: {stopBy: {any: [{kind: block}, {kind: parameters}, {kind: closure_parameters}]},
                      any: [{kind: let_declaration}, {kind: for_expression}, {kind: let_condition}, {kind: match_pattern}]}
      function-name:
        any: [{kind: function_item}, {kind: function_signature_item}]
        <<: *named
        not: {any: [*rust-dictated, {has: {kind: function_modifiers, regex: extern}}]}
      type-name: &rust-type
        any: [{kind: struct_item}, {kind: enum_item}, {kind: union_item}, {kind: type_item}, {kind: trait_item}]
        <<: *named
        not: *rust-dictated
      interface-name: {kind: trait_item, <<: *named}
      public:
        any: [*rust-type, {kind: function_item}, {kind: const_item}, {kind: static_item}]
        not:
          inside:
            stopBy: end
            any:
              - kind: block
              - {kind: mod_item, regex: '^mod tests?\b'}
              - all: # of a type that is not public
                  - {kind: impl_item, has: {field: type, any: [{has: {field: type, pattern: $TYPE}}, {pattern: $TYPE}]}}
                  - inside: {has: {has: {field: name, pattern: $TYPE}, not: {regex: '^pub '}}}
        all:
          - *named
          - has: {kind: visibility_modifier, regex: '^pub$'}
          - &rust-undocumented
            not:
              follows:
                stopBy: {not: {any: [{kind: attribute_item}, {kind: line_comment}, {kind: block_comment}]}}
                regex: '^(///([^/]|$)|/\*\*|#\[(doc\b|cfg_attr\([^\]]*\bdoc\s*=))'
      interface-method:
        any: [{kind: function_item}, {kind: function_signature_item}]
        inside: {inside: {kind: trait_item}}
        all: [*named, *rust-undocumented]

  - {name: bash, extensions: [sh, bash, bats, ksh, zsh], cells: *errors-only}
  - {name: c, extensions: [c, h], contexts: *c-contexts, cells: *errors-only}
  - {name: cpp, extensions: [cpp, cc, cxx, c++, hpp, hh, hxx, cu, ino], contexts: *c-contexts, cells: *errors-only}
  - {name: dart, extensions: [dart], contexts: *c-contexts, cells: *errors-only}
  - {name: elixir, extensions: [ex, exs], cells: *errors-only}
  - {name: haskell, extensions: [hs], cells: *errors-only}
  - {name: kotlin, extensions: [kt, kts, ktm], cells: *errors-only}
  - {name: lua, extensions: [lua], cells: *errors-only}
  - {name: php, extensions: [php], cells: *errors-only}
  - {name: ruby, extensions: [rb, rbw, rake, gemspec], cells: *errors-only}
  - {name: scala, extensions: [scala, sc, sbt], cells: *errors-only}
  - name: solidity
    extensions: [sol]
    cells: *errors-only
    contexts:
      - {form: *call, context: 'function f() { %s; }', selector: call_expression}
      - {form: '^[\w$]+(\.[\w$]+)+$', context: 'function f() { %s; }', selector: member_expression}
  - {name: swift, extensions: [swift], cells: *errors-only}
  - {name: zig, extensions: [zig], cells: *errors-only}
  - {name: css, extensions: [css], data: true, cells: *errors-only}
  - {name: hcl, extensions: [hcl, tf, tfvars], data: true, cells: *errors-only}
  - {name: html, extensions: [html, htm, xhtml], data: true, cells: *errors-only}
  - {name: json, extensions: [json], data: true, cells: *errors-only}
  - {name: markdown, extensions: [md, markdown], data: true, cells: *errors-only}
  - {name: nix, extensions: [nix], data: true, cells: *errors-only}
  - {name: yaml, extensions: [yml, yaml], data: true, cells: *errors-only}
  - extensions: [vue, svelte, astro, coffee, m, mm, pl, pm, r, R, jl, erl, clj, cljs, fs, fsx, vb, ml, groovy, nim, cr, elm,
      f90, pas, ps1, lisp, el, scm, pyx, d, v, cob]
  - {extensions: [lock, sum, svg, csv, tsv, jsonl, xml, toml, snap, map, po, mdx, rst, ipynb, golden], data: true}
