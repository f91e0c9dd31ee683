package rule

import "strings"

// keys are a path, a kind and a tool: a touch's, or the literal prefixes of a rule's patterns.
type keys [3]string

// node is part of a radix tree over one of the keys. It finds the rules whose prefixes
// a touch starts with, in a time that does not depend on how many others there are.
type node struct {
	edge     string // what this node adds to its parent's text
	labels   string // the first byte of each child's edge
	children []*node
	rules    []compiled // those with no prefix for a later key
	later    *node      // the others, by the next key
}

func (n *node) insert(prefixes []string, r *compiled) {
	n = n.reach(prefixes[0])
	if strings.Join(prefixes[1:], "") == "" {
		n.rules = append(n.rules, *r)
		return
	}
	if n.later == nil {
		n.later = new(node)
	}
	n.later.insert(prefixes[1:], r)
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

// collect appends the nodes whose rules' prefixes the texts start with.
func (n *node) collect(found []*node, texts []string) []*node {
	for text := texts[0]; ; text = text[len(n.edge):] {
		if n.rules != nil {
			found = append(found, n)
		}
		if n.later != nil {
			found = n.later.collect(found, texts[1:])
		}
		if n = n.child(text); n == nil || len(n.edge) > 1 && !strings.HasPrefix(text, n.edge) {
			return found
		}
	}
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
