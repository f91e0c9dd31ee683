package rule

import (
	"slices"
	"strings"
)

// keys are a path, a kind and a tool.
type keys [3]string

// node is part of a radix tree over one of the keys. It finds the rules whose prefixes
// a touch starts with, in a time that does not depend on how many others there are.
type node struct {
	edge     string // what this node adds to its parent's text
	labels   string // the first byte of each child's edge
	children []*node
	rules    []compiled // those with no prefix for a later key
	later    *node      // the others, by the next key
	inner    *[3]node   // in place of rules, for globs such as **/drafts: by the text that one key must hold somewhere
}

func (n *node) insert(prefixes []string, r *compiled) {
	n = n.reach(prefixes[0])
	if strings.Join(prefixes[1:], "") == "" {
		n.keep(r)
		return
	}
	if n.later == nil {
		n.later = new(node)
	}
	n.later.insert(prefixes[1:], r)
}

func (n *node) keep(r *compiled) {
	for i, p := range []*pattern{&r.path, &r.kind, &r.tool} {
		if text := p.innerText(); text != "" {
			if n.inner == nil {
				n.inner = new([3]node)
			}
			n = n.inner[i].reach(text)
			break
		}
	}
	n.rules = append(n.rules, *r)
}

// reach returns the node for the text, and makes it if there is none.
func (n *node) reach(text string) *node {
	for text != "" {
		i := strings.IndexByte(n.labels, text[0])
		if i < 0 {
			i = len(n.children)
			n.labels += text[:1]
			n.children = append(n.children, &node{edge: text})
		}
		child, shared := n.children[i], 0
		for shared < min(len(child.edge), len(text)) && child.edge[shared] == text[shared] {
			shared++
		}
		if shared < len(child.edge) {
			n.children[i] = &node{edge: text[:shared], labels: child.edge[shared : shared+1], children: []*node{child}}
			child.edge = child.edge[shared:]
		}
		n, text = n.children[i], text[shared:]
	}
	return n
}

// collect appends the nodes whose rules may match the texts. The tree at n is over texts[key].
func (n *node) collect(found []*node, texts *keys, key int) []*node {
	for text := texts[key]; ; text = text[len(n.edge):] {
		if n.rules != nil {
			found = append(found, n)
		}
		if n.later != nil {
			found = n.later.collect(found, texts, key+1)
		}
		if n.inner != nil {
			for i := range n.inner {
				found = n.inner[i].collectInner(found, texts[i])
			}
		}
		if n = n.child(text); n == nil || len(n.edge) > 1 && !strings.HasPrefix(text, n.edge) {
			return found
		}
	}
}

// collectInner appends, once each, the nodes whose text is anywhere in the given one.
func (n *node) collectInner(found []*node, whole string) []*node {
	for start := 0; n.labels != "" && start < len(whole); start++ {
		text := whole[start:]
		for at := n.child(text); at != nil && strings.HasPrefix(text, at.edge); at = at.child(text) {
			if text = text[len(at.edge):]; at.rules != nil && !slices.Contains(found, at) {
				found = append(found, at)
			}
		}
	}
	return found
}

// child returns the one child that the text may lead to. Labels are few, so a loop beats a call.
func (n *node) child(text string) *node {
	if text != "" {
		for i := range len(n.labels) {
			if n.labels[i] == text[0] {
				return n.children[i]
			}
		}
	}
	return nil
}
