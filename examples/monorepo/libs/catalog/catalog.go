// Package catalog lists what the shop sells.
package catalog

import (
	_ "embed"
	"encoding/json"
	"fmt"
)

//go:embed products.json
var products []byte

// Product is one thing for sale.
type Product struct {
	Name  string
	Cents int
	Grams int
}

// Find returns the product with a SKU.
func Find(sku string) (Product, error) {
	var all map[string]Product
	if err := json.Unmarshal(products, &all); err != nil {
		return Product{}, err
	}
	product, ok := all[sku]
	if !ok {
		return Product{}, fmt.Errorf("unknown product %q", sku)
	}
	return product, nil
}
