import html
import string

_tpl = string.Template("<tr><td>$k</td><td>$v</td></tr>")
page = "<table>"
for _k in ("steps", "host", "user", "status", "took", "version", "seed"):
    page += _tpl.substitute(k=html.escape(_k), v=len(_k))
print(len(page))
