import xml.dom.minidom

print(len(xml.dom.minidom.parseString("<suite>" + "<case name='x' time='0.1'/>" * 300 + "</suite>").toprettyxml()))
