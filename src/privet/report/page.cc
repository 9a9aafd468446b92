#include "privet/report/page.h"

#include <utility>

#include "privet/report/style.h"

namespace privet::report {

std::string page(std::string_view title, const Markup& lead, Markup::Literal warning,
                 const Markup& body) {
  Markup banner;
  Markup running_head;
  if (*warning.source != '\0') {
    banner = Markup::of("<p class=\"banner\" role=\"alert\">{}</p>\n", warning.source);
    running_head = Markup::of(
        R"(@page {{ @top-center {{ content: "{}"; font: bold 9pt sans-serif; color: #9d1c1c }} }})",
        Markup::verbatim(warning));
  }
  Markup head = Markup::of(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>{0}</title>
<style>{1}{2}</style>
</head>
<body>
{3}<main>
<header><h1>{0}</h1><p>{4}</p></header>
)",
                           title, Markup::verbatim(kStyle), running_head, banner, lead);
  // Appended, since a pattern would copy the body several times.
  return (std::move(head) + body + Markup::verbatim("</main>\n</body>\n</html>\n")).source();
}

Markup section(std::string_view heading, const Markup& body) {
  return Markup::of("<section>\n<h2>{}</h2>\n", heading) + body + Markup::verbatim("</section>\n");
}

Markup paragraph(const Markup& text) { return Markup::of("<p>{}</p>\n", text); }
Markup aside(const Markup& text) { return Markup::of("<p class=\"aside\">{}</p>\n", text); }
Markup caution(const Markup& text) { return Markup::of("<p class=\"caution\">{}</p>\n", text); }

Markup bullets(const std::vector<Markup>& items) {
  Markup list;
  for (const Markup& item : items) list += Markup::of("<li>{}</li>\n", item);
  return Markup::of("<ul>\n{}</ul>\n", list);
}

Markup facts(const std::vector<Fact>& items) {
  Markup list;
  for (const auto& [name, value] : items)
    list += Markup::of("<dt>{}</dt><dd>{}</dd>\n", name, value);
  return Markup::of("<dl>\n{}</dl>\n", list);
}

Markup headlines(const std::vector<Headline>& items) {
  Markup list;
  for (const auto& [name, figure, meaning] : items) {
    list += Markup::of("<p><span>{}</span> <strong>{}</strong> <span>{}</span></p>\n", name, figure,
                       meaning);
  }
  return Markup::of("<div class=\"headlines\">\n{}</div>\n", list);
}

Markup table(std::string_view kinds, const std::vector<Cells>& rows) {
  const auto line = [&](const char* tag, const Cells& cells) {
    Markup row;
    for (std::size_t at = 0; at < cells.size(); ++at) {
      row += Markup::of(R"(<{0} class="{1}">{2}</{0}>)", tag, kinds.at(at), cells[at]);
    }
    return Markup::of("<tr>{}</tr>\n", row);
  };
  Markup body;
  for (std::size_t at = 1; at < rows.size(); ++at) body += line("td", rows[at]);
  return Markup::of(
      "<div class=\"table{}\"><table>\n<thead>{}</thead>\n<tbody>\n{}</tbody></table></div>\n",
      kinds.ends_with('c') ? " charted" : "", line("th", rows.front()), body);
}

Markup figure(absl::FunctionRef<void(Canvas&)> paint) {
  Canvas wide(800);
  Canvas narrow(360);
  paint(wide);
  paint(narrow);
  return Markup::of("<figure><div class=\"wide\">{}</div><div class=\"narrow\">{}</div></figure>\n",
                    wide.svg(), narrow.svg());
}

Markup figure(const Chart& chart) {
  return figure([&](Canvas& canvas) { draw(canvas, chart); });
}

std::string unit_text(std::string_view privacy_unit) {
  if (privacy_unit == "row") return "One row of the data";
  return fmt::format("One person: all the rows that have the same “{}”", privacy_unit);
}

}  // namespace privet::report
