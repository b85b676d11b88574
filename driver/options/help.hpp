#pragma once

#include <string>

namespace benchrnn {

// Made from the option tables, with the defaults that the program really has.
std::string help_text();

}  // namespace benchrnn
