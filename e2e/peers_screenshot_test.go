//go:build peers

package e2e_test

import (
	"cmp"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var screenshot = flag.Bool("screenshot", false, "make TestScreenshot redraw docs/panel.png")

func TestScreenshot(t *testing.T) {
	if !*screenshot {
		t.Skip(`"make screenshot" runs this`)
	}
	if fonts, _ := exec.Command("convert", "-list", "font").Output(); !strings.Contains(string(fonts), pictureFont) {
		t.Fatal("the picture needs ImageMagick and DejaVu Sans Mono; on Debian: apt-get install imagemagick fonts-dejavu-core")
	}
	p := newProject(t, nil, nil)
	p.copyIn(".", "../examples/monorepo")
	p.copyIn("services/welcome", "../examples/demo/welcome")
	p.substitute("fnwatch.yaml", "defaults:\n", "defaults:\n  release: {aliases: [live], on_save: true}\n")
	p.write("fnwatch.yaml", p.read("fnwatch.yaml")+"  welcome: {provider: gcp, src: services/welcome, runtime: nodejs22, handler: welcome, release: {aliases: []}}\n")
	p.peer("sh", "-c", "git init -q && git config user.name you && git config user.email you@example.com && git add . && git commit -qm Start")
	p.run(0, "push", "--local")
	p.substitute("services/shipping/main.go", "300", "350")
	p.peer("git", "commit", "-qam", "Raise the price")
	p.run(0, "push", "--local")
	p.run(0, "alias", "set", "shipping", "live", "1", "--local")
	p.run(0, "alias", "set", "shipping", "live", "2", "--weight", "10", "--local")

	const columns, rows = 112, 22
	term := p.terminal(columns, rows, "fnwatch dev --local")
	term.shows(`(?s)(\w+ +in sync .*){4}`)
	p.substitute("services/quote/index.ts", "  return { total: dollars(cents) };",
		"  console.log(`quoting ${cart.items.length} items`);\n  return { total: dollars(cents), freeShipping: cents >= 2500 };")
	lacks(t, term.shows(`quote +in sync +ok .* live→2 `, `freeShipping`, `\d quoting`), filepath.Dir(p.dir))

	picture, err := filepath.Abs("../docs/panel.png")
	check(t, err)
	p.write("../panel.mvg", drawScreen(term.tmux("capture-pane", "-p", "-e"), columns, rows))
	p.peer("convert", "-background", "none", "mvg:../panel.mvg", "-strip", "+dither", "-colors", "128", "-depth", "8", picture)
	term.press("q")
}

const (
	pictureFont                    = "DejaVu-Sans-Mono"
	cellWidth, cellHeight, padding = 18, 38, 36
	background, foreground, dimmed = "#14171f", "#dde1ea", "#838ba0"
)

// palette is the picture's theme, by SGR code. The panel leaves the choice to the terminal.
var palette = map[string]string{"31": "#f4777f", "32": "#7fd88f", "33": "#ecc66f", "34": "#7cb0f7", "35": "#cf9bf2", "36": "#6fd3dc"}

// pen is the style that the terminal is writing in.
type pen struct {
	color                string
	bold, faint, reverse bool
}

func (p *pen) apply(code string) {
	switch code {
	case "0":
		*p = pen{}
	case "1":
		p.bold = true
	case "2":
		p.faint = true
	case "7":
		p.reverse = true
	case "39":
		p.color = ""
	default:
		p.color = cmp.Or(palette[code], p.color)
	}
}

// drawScreen turns what tmux captured into ImageMagick's drawing commands, a cell at a time.
func drawScreen(screen string, columns, rows int) string {
	var mvg strings.Builder
	width, height := columns*cellWidth+2*padding, rows*cellHeight+2*padding
	fmt.Fprintf(&mvg, "viewbox 0 0 %d %d\nfill '%s' roundrectangle 0,0 %d,%d 18,18\nfont-size 30\n", width, height, background, width-1, height-1)
	var style pen
	x, y := padding, padding
	for _, token := range regexp.MustCompile(`(?s)\x1b\[([\d;]*)m|.`).FindAllStringSubmatch(screen, -1) {
		switch token[0][0] {
		case '\x1b':
			for code := range strings.SplitSeq(token[1], ";") {
				style.apply(code)
			}
		case '\n':
			x, y = padding, y+cellHeight
		default:
			mvg.WriteString(style.drawCell(x, y, token[0]))
			x += cellWidth
		}
	}
	return mvg.String()
}

func (p pen) drawCell(x, y int, char string) (mvg string) {
	ink, font := cmp.Or(p.color, foreground), pictureFont
	if p.faint {
		ink = dimmed
	}
	if p.bold {
		font += "-Bold"
	}
	if p.reverse {
		mvg = fmt.Sprintf("fill '%s' rectangle %d,%d %d,%d\n", ink, x, y, x+cellWidth-1, y+cellHeight-1)
		ink = background
	}
	if char != " " {
		mvg += fmt.Sprintf("fill '%s' font '%s' text %d,%d %q\n", ink, font, x, y+cellHeight*3/4, char)
	}
	return mvg
}
