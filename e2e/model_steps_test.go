package e2e_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const dependencyFile = "node_modules/dep/index.js"

// spareNames are the files that come, go and are renamed.
var spareNames = []string{"a.js", "b.js", "lib/a.js", "lib/deep/b.js"}

// declared is the part of the config that changes during a schedule.
type declared struct {
	timeout int
	mode    string
	layer   bool
}

// modelSteps are what the person at the checkout, or a colleague, may do next.
var modelSteps = []struct {
	name   string
	weight int
	take   func(*model)
}{
	{"edit", 6, (*model).edit},
	{"revert", 4, (*model).revert},
	{"rename", 2, (*model).rename},
	{"config change", 3, (*model).reconfigure},
	{"rollback", 3, (*model).rollBack},
	{"status", 1, (*model).status},
	{"forced push", 1, (*model).forcePush},
	{"tag", 1, (*model).pushTag},
	{"sandbox", 1, (*model).useSandbox},
	{"shared layer", 1, (*model).shareLayer},
	{"restart", 1, (*model).restart},
	{"store deletion", 1, (*model).loseStore},
	{"foreign deploy", 1, func(m *model) { m.with(m.deployForeign) }},
}

// step takes one step, and more often than not has it delivered.
func (m *model) step() {
	var lots []int
	for i, step := range modelSteps {
		lots = append(lots, slices.Repeat([]int{i}, step.weight)...)
	}
	step := modelSteps[pick(m.choices, lots...)]
	m.counts.add("step: " + step.name)
	m.with(func() { m.note("%s", step.name) })
	step.take(m)
	if m.choices.IntN(5) < 3 {
		m.deliver()
	}
}

// edit draws on few contents, all of one size, so that trees recur and only their
// bytes tell them apart.
func (m *model) edit() {
	tree, text := maps.Clone(m.tree), pick(m.choices, "0", "1", "2", "3")
	switch name := pick(m.choices, "index.js", dependencyFile, pick(m.choices, spareNames...)); {
	case name == "index.js" || (name == dependencyFile && m.platform != onLambda):
		tree["index.js"] = handler(text)
	case name != dependencyFile && tree[name] != "" && m.choices.IntN(2) == 0:
		delete(tree, name)
	default:
		tree[name] = text
	}
	m.save(tree)
}

func (m *model) revert() {
	m.save(m.earlier[max(0, len(m.earlier)-pick(m.choices, 2, 2, 3))])
}

func (m *model) rename() {
	tree, to := maps.Clone(m.tree), pick(m.choices, spareNames...)
	i := slices.IndexFunc(spareNames, func(name string) bool { return name != to && tree[name] != "" })
	if i < 0 {
		tree[to] = "0"
		m.save(tree)
		return
	}
	from := spareNames[i]
	check(m.t, os.MkdirAll(filepath.Dir(m.checkout.path("api/"+to)), 0o755))
	check(m.t, os.Rename(m.checkout.path("api/"+from), m.checkout.path("api/"+to)))
	tree[to] = tree[from]
	delete(tree, from)
	m.saved(tree)
}

// save makes the folder hold tree.
func (m *model) save(tree files) {
	for name := range m.tree {
		if tree[name] == "" {
			check(m.t, os.Remove(m.checkout.path("api/"+name)))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(tree)) {
		switch path := "api/" + name; {
		case tree[name] == m.tree[name]:
		case m.choices.IntN(2) == 0:
			m.checkout.write(path, tree[name])
		default: // as a tool that keeps modification times does
			m.checkout.writeInPlace(path, tree[name])
			check(m.t, os.Chtimes(m.checkout.path(path), time.Time{}, time.Unix(1e9, 0)))
		}
	}
	m.saved(tree)
}

func (m *model) saved(tree files) {
	m.earlier = append(m.earlier, tree)
	m.with(func() {
		m.tree = tree
		m.note("  the tree is %v", m.wanted())
	})
}

func (m *model) reconfigure() {
	next := m.declared
	switch key := m.choices.IntN(3); {
	case key == 0:
		next.timeout = 30 - next.timeout
	case key == 1 && m.platform == onLambda && !m.recipe:
		next.layer = !next.layer
	default:
		next.mode = pick(m.choices, "a", "b", "c")
	}
	m.saveConfig(next)
}

func (m *model) saveConfig(next declared) {
	m.checkout.write("fnwatch.yaml", m.config(next))
	m.with(func() {
		m.declared = next
		m.note("  the config is %+v, and the tree %v", next, m.wanted())
	})
}

func (m *model) config(d declared) string {
	text := m.platform.config() + fmt.Sprintf("    timeout: %d\n    env: {MODE: %s}\n", d.timeout, d.mode)
	if d.layer {
		text += "    dependency_layer: true\n"
	}
	if m.bucket {
		text += "    bucket: sources\n"
	}
	if m.recipe {
		text += "    inputs: [api]\n    build: {command: cp -R . ../built, output: ../built}\n"
	}
	if m.publish {
		text += "    release:\n      publish: true\n      on_save: true\n"
	}
	if m.alias {
		text += "      aliases: [live]\n"
	}
	if m.keep {
		text += "      keep: 1\n"
	}
	return text
}

// split divides the tree as the config says to.
func (m *model) split() (code, layer files) {
	code, layer = files{}, files{}
	for name, text := range m.tree {
		if m.declared.layer && strings.HasPrefix(name, "node_modules/") {
			layer["nodejs/"+name] = text
		} else {
			code[name] = text
		}
	}
	return code, layer
}

// wanted is what the last saved tree should ship.
func (m *model) wanted() shipment {
	code, layer := m.split()
	if len(layer) == 0 {
		return shipment{code: treeDigest(code)}
	}
	return shipment{treeDigest(code), treeDigest(layer)}
}

func (m *model) loseStore() {
	m.betweenRuns(func() {
		check(m.t, os.RemoveAll(m.checkout.path(".fnwatch")))
		m.with(m.storeLost)
	})
}

// restart matters to dev alone, since every other command starts afresh.
func (m *model) restart() { m.betweenRuns(func() {}) }

// deployForeign has a colleague deploy: new code, or ours zipped by another tool.
// The caller holds mu.
func (m *model) deployForeign() {
	if !m.seen.exists {
		return
	}
	code, _ := m.split()
	owner := fmt.Sprint("colleague", len(m.log))
	strange := m.weather.dice.IntN(3) > 0
	if strange {
		code["hotfix.js"] = owner
	}
	env := map[string]string{}
	maps.Copy(env, m.seen.env)
	env["OWNER"] = owner
	m.witness.deploy(code, env, func() { m.clock = m.clock.Add(m.latency) })
	m.foreignDeployed(m.foresee(), strange)
	m.note("    a colleague deploys %v", m.seen.serving)
}
