"""Small documents for the library to read."""

GUIDE = """# Harbour handbook

## Tickets

### Refunds

A ticket is refunded in full until 36 hours before the crossing.

## Vehicles

Motorcycles board first, through gate Kestrel.
"""
REFUNDS = "Until when is a ticket refunded?"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def pdf(pages, bookmarks=(), encrypted=False):
    """Each page is a list of (type size, line). A bookmark is (title, page from 0). An empty page is a picture."""
    first_mark = 5 + 2 * len(pages)
    kids = " ".join(f"{5 + 2 * number} 0 R" for number in range(len(pages)))
    outline = f"/First {first_mark} 0 R /Last {first_mark + len(bookmarks) - 1} 0 R" if bookmarks else ""
    objects = [
        "<< /Type /Catalog /Pages 2 0 R /Outlines 4 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        f"<< /Type /Outlines {outline} >>",
    ]
    for lines in pages:
        text = " ".join(f"/F {size} Tf 0 -{size + 4} Td ({line}) Tj" for size, line in lines)
        stream = f"BT 40 800 Td {text} ET" if lines else "BI /W 1 /H 1 /BPC 8 /CS /G ID x EI"
        page = "/Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Resources << /Font << /F 3 0 R >> >>"
        objects.append(f"<< {page} /Contents {len(objects) + 2} 0 R >>")
        objects.append(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream")
    for number, (title, page) in enumerate(bookmarks, 1):
        following = f"/Next {first_mark + number} 0 R" if number < len(bookmarks) else ""
        objects.append(f"<< /Title ({title}) /Parent 4 0 R /Dest [{5 + 2 * page} 0 R /Fit] {following} >>")
    parts, table, length = ["%PDF-1.4\n"], "0000000000 65535 f \n", 9
    for number, body in enumerate(objects, 1):
        table += f"{length:010} 00000 n \n"
        parts.append(f"{number} 0 obj\n{body}\nendobj\n")
        length += len(parts[-1])
    trailer = f"/Size {len(objects) + 1} /Root 1 0 R"
    if encrypted:
        trailer += f" /ID [<00> <00>] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'1' * 64}> /U <{'2' * 64}> >>"
    parts.append(f"xref\n0 {len(objects) + 1}\n{table}trailer\n<< {trailer} >>\nstartxref\n{length}\n%%EOF\n")
    return "".join(parts).encode()
