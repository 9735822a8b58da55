import decimal
import functools


@functools.cache
def tax_table(region):
    return [decimal.Decimal(i) / 7 for i in range(1500)]


tax_table("de")
tax_table("fr")
tax_table("it")
tax_table("es")
