from email.message import EmailMessage

_m = EmailMessage()
_m["Subject"], _m["To"] = "done", "ops@example.invalid"
_m.set_content("finished\n" * 50)
_m.add_attachment(bytes(300_000), maintype="application", subtype="octet-stream", filename="out.bin")
print(len(_m.as_bytes()))
