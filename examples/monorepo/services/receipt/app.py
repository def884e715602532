from shoplib import PRODUCTS, dollars


def handler(cart, context):
    lines = []
    for item in cart["items"]:
        product, quantity = PRODUCTS[item["sku"]], item["quantity"]
        lines.append(f"{quantity} x {product['name']}: {dollars(product['cents'] * quantity)}")
    return {"lines": lines}
