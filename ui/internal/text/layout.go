package text

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Clip shortens a line to at most width cells, marking the cut.
func Clip(s string, width int) string {
	return ansi.Truncate(s, max(width, 0), "…")
}

// Pad pads a line to at least width cells.
func Pad(s string, width int) string {
	return s + strings.Repeat(" ", max(width-ansi.StringWidth(s), 0))
}

// Fit clips or pads a line to exactly width cells.
func Fit(s string, width int) string { return Pad(Clip(s, width), width) }

// Spread puts left and right at the ends of a line. Left gives way first.
func Spread(left, right string, width int) string {
	right = Clip(right, width)
	if right == "" {
		return Clip(left, width)
	}
	return Clip(Fit(left, width-ansi.StringWidth(right)-1)+" "+right, width)
}

// Wrap breaks lines into rows of at most width cells, indenting what runs over.
// Each row opens and closes its own styles, so that it can be shown alone.
func Wrap(width int, lines ...string) []string {
	const indent = "  "
	var rows []string
	for _, line := range lines {
		line = strings.ReplaceAll(line, "\t", "    ")
		if ansi.StringWidth(line) <= width {
			rows = append(rows, line)
			continue
		}
		// Wrap alone lets spaces and hyphens hang over the edge.
		limit, start := max(width-len(indent), 1), ""
		for row := range strings.SplitSeq(ansi.Hardwrap(ansi.Wrap(line, limit, ""), limit, true), "\n") {
			row = start + row
			open := openStyles(row)
			if open != "" {
				row += reset
			}
			rows, start = append(rows, row), indent+open
		}
	}
	return rows
}

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string {
	var b strings.Builder
	for _, part := range parts {
		if part != "" && b.Len() > 0 {
			b.WriteString(separator)
		}
		b.WriteString(part)
	}
	return b.String()
}

// Columns lines up the cells of rows, two spaces apart.
func Columns(rows [][]string) []string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Fit(cell, widths[i])
		}
		lines[n] = strings.TrimRight(Join("  ", cells...), " ")
	}
	return lines
}

// Indent returns lines with prefix before each.
func Indent(prefix string, lines []string) []string {
	indented := make([]string, len(lines))
	for i, line := range lines {
		indented[i] = prefix + line
	}
	return indented
}

// Bar draws done out of total as a bar of width cells.
func Bar(done, total int64, width int) string {
	full := int(min(max(done, 0), total) * int64(width) / max(total, 1))
	return Cyan.Paint(strings.Repeat("━", full)) + Faint.Paint(strings.Repeat("─", width-full))
}
