// Shipping weighs a cart and prices its parcel.
package main

import (
	"example.com/shop/libs/catalog"
	"example.com/shop/libs/lambdaloop"
)

type cart struct {
	Items []struct {
		SKU      string
		Quantity int
	}
}

type parcel struct {
	Grams int `json:"grams"`
	Cents int `json:"cents"`
}

func main() { lambdaloop.Start(weigh) }

func weigh(c cart) (parcel, error) {
	var grams int
	for _, item := range c.Items {
		product, err := catalog.Find(item.SKU)
		if err != nil {
			return parcel{}, err
		}
		grams += product.Grams * item.Quantity
	}
	return parcel{Grams: grams, Cents: 300 + grams/10}, nil
}
