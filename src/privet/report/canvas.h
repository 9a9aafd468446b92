// An SVG picture that grows downwards. It stands alone as a file, and can be put into a page.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "privet/report/markup.h"
#include "privet/report/scale.h"

namespace privet::report {

inline constexpr double kFullWidth = 720;
inline constexpr double kMargin = 12;

// To roughly that many pixels, since the font is unknown. It ends in an ellipsis where it is cut.
std::string cut_to(std::string_view text, double width);

// The rectangle within a plot's axes.
struct Area {
  double left;
  double top;
  double width;
  double height;

  double x(double share) const { return left + width * share; }
  double y(double share) const { return top + height * (1 - share); }
};

class Canvas {
 public:
  explicit Canvas(double width = kFullWidth) : width_(width) {}

  double width() const { return width_; }
  double bottom() const { return bottom_; }
  double intervals() const { return width_ < 500 ? 4 : 8; }  // Between the ticks across it.

  // Each adds lines of text at the bottom, wrapped to fit. The first heading names the picture.
  void heading(std::string_view text);
  void caption(std::string_view text, double indent = 0);
  void centred(std::string_view text);

  // Adds a grid with its ticks at the bottom. The labels of `up` are cut to a third of the width.
  Area grid(const std::vector<Tick>& across, const std::vector<Tick>& up, double height);

  void draw(const Markup& shapes) { body_ += shapes; }

  Markup svg() const;

 private:
  void wrap(std::string_view text, double x, double room, const Markup& attributes);
  void write(double x, double y, const Markup& attributes, std::string_view text);

  double width_;
  double bottom_ = 0;
  std::string title_;
  Markup body_;
};

}  // namespace privet::report
