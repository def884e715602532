import products from "@shop/catalog/products.json";
import { dollars } from "@shop/money";

interface Cart {
  items: { sku: keyof typeof products; quantity: number }[];
}

export async function handler(cart: Cart) {
  let cents = 0;
  for (const { sku, quantity } of cart.items) {
    if (!Object.hasOwn(products, sku)) throw new Error(`unknown product "${sku}"`);
    cents += products[sku].cents * quantity;
  }
  return { total: dollars(cents) };
}
