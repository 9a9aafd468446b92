#include "privet/report/canvas.h"

#include <algorithm>

namespace privet::report {
namespace {

constexpr double kLineHeight = 19;
constexpr double kLetter = 7.2;

// By its first byte in UTF-8. From U+3000 on, most characters are twice as wide as a letter.
double width_of(char byte) {
  const auto bits = static_cast<unsigned char>(byte);
  if ((bits & 0xC0) == 0x80) return 0;
  if (bits >= 0xE3) return 2 * kLetter;
  return bits >= 'A' && bits <= 'Z' ? 1.25 * kLetter : kLetter;
}

// How many bytes fit. It never ends within a character, since later bytes have no width.
std::size_t fitting(std::string_view text, double room) {
  std::size_t end = 0;
  while (end < text.size() && (room -= width_of(text[end])) >= 0) ++end;
  return end;
}

double text_width(std::string_view text) {
  double width = 0;
  for (const char byte : text) width += width_of(byte);
  return width;
}

}  // namespace

std::string cut_to(std::string_view text, double width) {
  if (fitting(text, width) == text.size()) return std::string(text);
  return std::string(text.substr(0, fitting(text, width - 1.5 * kLetter))) + "…";
}

void Canvas::heading(std::string_view text) {
  constexpr double kLarger = 1.25;
  bottom_ += title_.empty() ? 8 : 24;
  if (title_.empty()) title_ = text;
  wrap(text, kMargin, (width_ - 2 * kMargin) / kLarger,
       Markup::of(R"(font-size="15" font-weight="bold")"));
}

void Canvas::caption(std::string_view text, double indent) {
  wrap(text, kMargin + indent, width_ - 2 * kMargin - indent, {});
}

void Canvas::centred(std::string_view text) {
  wrap(text, width_ / 2, width_ - 2 * kMargin, Markup::of(R"(text-anchor="middle")"));
}

Area Canvas::grid(const std::vector<Tick>& across, const std::vector<Tick>& up, double height) {
  const double room = width_ / 3;
  const auto overhang = [](const Tick& tick) { return 4 + text_width(tick.text) / 2; };
  double left = across.empty() ? kMargin : overhang(across.front());
  for (const Tick& tick : up) {
    left = std::max(left, kMargin + 8 + std::min(room, text_width(tick.text)));
  }
  const double right = std::max(kMargin, across.empty() ? 0 : overhang(across.back()));
  const Area area{left, bottom_ + 18, width_ - left - right, height};
  bottom_ = area.y(0) + 22;

  std::string lines;
  double taken = -width_;  // Up to here by labels: one that would overlap is left out.
  for (const Tick& tick : across) {
    const double x = area.x(tick.share);
    lines += fmt::format("M{:.1f} {:.1f}v{}", x, area.top, height);
    if (x - overhang(tick) < taken) continue;
    taken = x + overhang(tick);
    write(x, area.y(0) + 18, Markup::of(R"(text-anchor="middle")"), tick.text);
  }
  for (const Tick& tick : up) {
    lines += fmt::format("M{:.1f} {:.1f}h{:.1f}", left, area.y(tick.share), area.width);
    write(left - 8, area.y(tick.share) + 4, Markup::of(R"(text-anchor="end")"),
          cut_to(tick.text, room));
  }
  draw(Markup::of(R"(<path d="{}" stroke="#e4e7e9"/>)"
                  R"(<path d="M{:.1f} {:.1f}h{:.1f}" stroke="#66717a"/>)",
                  lines, left, area.y(0), area.width));
  return area;
}

Markup Canvas::svg() const {
  return Markup::of(
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" width="{0}" height="{1}" )"
      R"(role="img" font-family="system-ui, sans-serif" font-size="13" fill="#27313a">)"
      "\n<title>{2}</title>\n"
      R"(<rect width="100%" height="100%" fill="#fff"/>)"
      "\n{3}</svg>\n",
      width_, bottom_ + kMargin, title_, body_);
}

void Canvas::wrap(std::string_view text, double x, double room, const Markup& attributes) {
  while (!text.empty()) {
    std::size_t end = fitting(text, room);
    const std::size_t space = end < text.size() ? text.rfind(' ', end) : std::string_view::npos;
    const bool at_space = space != std::string_view::npos;
    if (at_space) end = space;
    bottom_ += kLineHeight;
    write(x, bottom_, attributes, text.substr(0, end));
    text.remove_prefix(at_space ? end + 1 : end);
  }
}

void Canvas::write(double x, double y, const Markup& attributes, std::string_view text) {
  draw(Markup::of("<text x=\"{:.1f}\" y=\"{:.1f}\" {}>{}</text>\n", x, y, attributes, text));
}

}  // namespace privet::report
