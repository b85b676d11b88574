#include "driver/host/symbols.hpp"

#include <cxxabi.h>
#include <elf.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <memory>
#include <vector>

namespace benchrnn {
namespace {

constexpr size_t kLongestName = 200, kMostRecords = 10'000'000;

struct Function {
  uint64_t address, size, name_offset;
};

// Empty if the file does not hold them.
template <class Record>
std::vector<Record> read_records(std::ifstream& file, uint64_t offset, size_t count) {
  std::vector<Record> records(count > kMostRecords ? 0 : count);
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(reinterpret_cast<char*>(records.data()), records.size() * sizeof(Record));
  if (!file) records.clear();
  return records;
}

std::vector<Function> read_functions(std::ifstream& file) {
  std::vector<Function> functions;
  const auto header = read_records<Elf64_Ehdr>(file, 0, 1);
  if (header.empty()) return functions;
  const auto sections = read_records<Elf64_Shdr>(file, header[0].e_shoff, header[0].e_shnum);
  for (const Elf64_Shdr& table : sections) {
    const bool has_symbols = table.sh_type == SHT_SYMTAB || table.sh_type == SHT_DYNSYM;
    if (!has_symbols || table.sh_link >= sections.size()) continue;
    for (const Elf64_Sym& symbol :
         read_records<Elf64_Sym>(file, table.sh_offset, table.sh_size / sizeof(Elf64_Sym))) {
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
      functions.push_back(
          {symbol.st_value, symbol.st_size, sections[table.sh_link].sh_offset + symbol.st_name});
    }
  }
  return functions;
}

std::string readable(const std::string& symbol) {
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  const std::string name = demangled ? demangled.get() : symbol;
  return name.size() > kLongestName ? name.substr(0, kLongestName) + "..." : name;
}

}  // namespace

std::string function_at(const std::string& file, uintptr_t address) {
  static std::map<std::string, std::vector<Function>> by_file;
  std::ifstream stream(file, std::ios::binary);
  if (!by_file.contains(file)) by_file[file] = read_functions(stream);
  for (const Function& function : by_file[file]) {
    if (address - function.address >= function.size) continue;
    std::string symbol;
    std::getline(stream.seekg(static_cast<std::streamoff>(function.name_offset)), symbol, '\0');
    return readable(symbol);
  }
  return {};
}

}  // namespace benchrnn
