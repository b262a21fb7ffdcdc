// Prints what hashicorp/hcl finds in each file, as `project_dump syntax` does: one line of JSON a
// file, with its blocks, its arguments, the variables that they refer to, and their plain strings.
package main

import (
	"encoding/json"
	"log"
	"os"
	"sort"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

type item map[string]any

func keyText(key cty.Value) string {
	if key.IsNull() {
		return "null"
	}
	text, err := convert.Convert(key, cty.String)
	if err != nil {
		log.Fatal(err)
	}
	return text.AsString()
}

func traversalText(traversal hcl.Traversal) string {
	words := []string{traversal.RootName()}
	for _, step := range traversal[1:] {
		switch step := step.(type) {
		case hcl.TraverseAttr:
			words = append(words, step.Name)
		case hcl.TraverseIndex:
			words = append(words, keyText(step.Key))
		}
	}
	return strings.Join(words, ".")
}

// A template with no interpolation or directive, which a "$" or "%" may have cut into parts.
func plainText(expr hclsyntax.Expression) (string, bool) {
	template, isTemplate := expr.(*hclsyntax.TemplateExpr)
	if !isTemplate {
		return "", false
	}
	text := ""
	for _, part := range template.Parts {
		literal, isLiteral := part.(*hclsyntax.LiteralValueExpr)
		if !isLiteral || literal.Val.Type() != cty.String {
			return "", false
		}
		text += literal.Val.AsString()
	}
	return text, true
}

func showBody(body *hclsyntax.Body) []item {
	items := []item{}
	for name, argument := range body.Attributes {
		references := []string{}
		for _, traversal := range argument.Expr.Variables() {
			references = append(references, traversalText(traversal))
		}
		shown := item{"name": name, "line": argument.NameRange.Start.Line, "references": references}
		if text, isPlain := plainText(argument.Expr); isPlain {
			shown["text"] = text
		}
		items = append(items, shown)
	}
	for _, block := range body.Blocks {
		items = append(items, item{
			"name":   block.Type,
			"line":   block.TypeRange.Start.Line,
			"labels": append([]string{}, block.Labels...),
			"body":   showBody(block.Body),
		})
	}
	sort.Slice(items, func(i, j int) bool { return items[i]["line"].(int) < items[j]["line"].(int) })
	return items
}

func main() {
	out := json.NewEncoder(os.Stdout)
	for _, path := range os.Args[1:] {
		source, err := os.ReadFile(path)
		if err != nil {
			log.Fatal(err)
		}
		file, faults := hclsyntax.ParseConfig(source, path, hcl.InitialPos)
		var shown any = item{"fault": faults.Error()}
		if !faults.HasErrors() {
			shown = showBody(file.Body.(*hclsyntax.Body))
		}
		if err := out.Encode(shown); err != nil {
			log.Fatal(err)
		}
	}
}
