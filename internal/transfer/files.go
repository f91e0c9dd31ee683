package transfer

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"countersign/internal/change"
	"countersign/internal/record"
)

const (
	extension = ".md"
	// maxFile is the largest body and fields, with room for the rest of a header.
	maxFile = 2*change.MaxBody + 8<<10
	// maxName is the longest name that file systems take, in bytes.
	maxName = 255
)

var errLink = errors.New("it is a symbolic link, and those are not followed")

// file is one Markdown file in the directory, without its text.
type file struct {
	name       string // from the directory, with slashes
	path       string // of its record
	key        change.PathKey
	summary    summary
	supersedes []record.Superseded
	cancels    bool
	exported   bool  // written by this run
	err        error // why it cannot be used
}

// recordPath is the path that a file's name spells, if it is the name of a Markdown file.
func recordPath(name string) (string, bool) {
	suffix := path.Ext(name)
	return strings.TrimSuffix(name, suffix), slices.Contains([]string{extension, ".markdown"}, strings.ToLower(suffix))
}

func hidden(segment string) bool { return strings.HasPrefix(segment, ".") }

// fileName names a record's file. A segment that would be hidden, as in .git/config, or is too long, gets a stand-in.
func fileName(recordPath string) string {
	segments := strings.Split(recordPath, "/")
	for i, segment := range segments {
		if hidden(segment) || len(segment+extension) > maxName {
			segments[i] = fmt.Sprintf("_%.40s-%.8s", segment, shortDigest(segment))
		}
	}
	return strings.Join(segments, "/") + extension
}

// scan finds the directory's Markdown files, and reports what else it meets. Hidden files and folders are not looked at.
func (t *transfer) scan(ctx context.Context) error {
	return fs.WalkDir(t.root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		_, isMarkdown := recordPath(name)
		switch {
		case name == "." || ctx.Err() != nil:
			return errors.Join(err, ctx.Err())
		case err != nil:
			t.report(Result{File: name}.failed(err))
		case hidden(entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case hidden(entry.Name()), entry.IsDir():
		case isMarkdown:
			t.add(name)
		case entry.Type() == fs.ModeSymlink:
			t.report(Result{File: name, Outcome: Skipped, Detail: errLink.Error()})
		default:
			t.ignored++
		}
		return nil
	})
}

// add takes in a file. Two that spell one path are both set aside, since nothing says which is meant.
func (t *transfer) add(name string) {
	f := &file{name: name}
	spelled, _ := recordPath(name)
	c, err := t.read(name)
	if c.Path != "" {
		spelled = c.Path
	}
	if f.path, f.err = change.ParsePath("its path", spelled); f.err != nil {
		t.report(Result{File: name}.failed(f.err))
		return
	}
	f.key, f.summary, f.supersedes, f.cancels, f.err = change.KeyOf(f.path), c.summary(), record.Supersedes(f.path, c.body), c.Cancels != "", err
	first := t.files[f.key]
	if first == nil {
		t.files[f.key] = f
		return
	}
	const collision = "it names the same record as %q, since paths do not count case; rename one of them"
	first.err = fmt.Errorf(collision, name)
	t.report(Result{File: name, Path: f.path}.failed(fmt.Errorf(collision, first.name)))
}

func (t *transfer) read(name string) (content, error) {
	info, err := t.root.Lstat(name)
	switch {
	case err != nil:
		return content{}, err
	case info.Mode().Type() == fs.ModeSymlink:
		return content{}, errLink
	case !info.Mode().IsRegular():
		return content{}, errors.New("it is not a regular file")
	case info.Size() > maxFile:
		return content{}, fmt.Errorf("it is %d bytes long; the limit on a record's text is %d", info.Size(), change.MaxBody)
	}
	data, err := t.root.ReadFile(name)
	if err != nil {
		return content{}, err
	}
	return parse(string(data))
}

// create writes a file where there is none.
func (t *transfer) create(name, text string, mode fs.FileMode) error {
	if err := t.root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	out, err := t.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = out.WriteString(text)
	if err = errors.Join(err, out.Sync(), out.Close()); err != nil {
		_ = t.root.Remove(name) // the first error says more
	}
	return err
}

// replace writes a file whole or not at all, and no more readable than it was.
func (t *transfer) replace(name, text string, mode fs.FileMode) error {
	if info, err := t.root.Lstat(name); err == nil {
		mode &= info.Mode()
	}
	temporary := path.Join(path.Dir(name), ".countersign-"+rand.Text())
	if err := t.create(temporary, text, mode); err != nil {
		return err
	}
	err := t.root.Rename(temporary, name)
	if err != nil {
		_ = t.root.Remove(temporary) // the first error says more
	}
	return err
}
