"""Fills a database in memory and reads it back in pages."""

import sqlite3

catalogue = sqlite3.connect(":memory:")
catalogue.execute("create table item (name, picture)")
for shelf in range(20):
    catalogue.executemany("insert into item values (?, ?)", ((f"{shelf}-{n}", bytes(2000)) for n in range(50)))
item_cursor, catalogue_rows = catalogue.execute("select * from item"), []
while item_page := item_cursor.fetchmany(50):
    catalogue_rows += item_page
