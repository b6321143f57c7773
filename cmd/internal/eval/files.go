package main

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"
)

// files holds a project's text, by path.
type files map[string]string

// readProject reads a made-up project from a part's folder.
func readProject(part, name string) (files, error) {
	archive, err := txtar.ParseFile(path.Join("testdata/eval", part, name+".txt"))
	if err != nil {
		return nil, err
	}
	project := files{}
	for _, f := range archive.Files {
		project[f.Name] = string(f.Data)
	}
	return project, nil
}

func (f files) write(dir string) (err error) {
	for name, text := range f {
		file, mode := filepath.Join(dir, name), os.FileMode(0o644)
		if strings.HasPrefix(text, "#!") {
			mode = 0o755
		}
		err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(text), mode))
	}
	return err
}

type place struct {
	Path     string
	Line     int
	Verified bool
}

// find returns the lines that hold some words.
func (f files) find(words string) (found []place) {
	for name, text := range f {
		for i, line := range strings.Split(text, "\n") {
			if strings.Contains(line, words) {
				found = append(found, place{Path: name, Line: i + 1})
			}
		}
	}
	return found
}
