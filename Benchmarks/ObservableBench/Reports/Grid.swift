/// Rows of text under a header.
struct Grid {
  let header: [String]
  let rows: [[String]]

  /// The first column to the left, and figures to the right.
  var plain: String { padded { $0 == 0 } }

  var leftAligned: String { padded { _ in true } }

  var markdown: String {
    let rule = header.indices.map { $0 == 0 ? "---" : "---:" }
    return ([header, rule] + rows).map { "| \($0.joined(separator: " | ")) |" }.joined(separator: "\n")
  }

  var csv: String {
    func quoted(_ cell: String) -> String {
      cell.contains { ",\"\n".contains($0) } ? "\"\(cell.replacing("\"", with: "\"\""))\"" : cell
    }
    return ([header] + rows).map { $0.map(quoted).joined(separator: ",") }.joined(separator: "\n")
  }

  /// Without the columns and the rows that have no figure.
  var compacted: Grid {
    let columns = header.indices.filter { column in rows.contains { !$0[column].isEmpty } }
    return Grid(
      header: columns.map { header[$0] },
      rows: rows.filter { !$0.dropFirst().allSatisfy(\.isEmpty) }.map { row in columns.map { row[$0] } })
  }

  private func padded(isLeft: (Int) -> Bool) -> String {
    let lines = [header] + rows
    let widths = header.indices.map { column in lines.map { $0[column].count }.max()! }
    return lines.map { line in
      let cells = line.enumerated().map { column, cell in
        let padding = String(repeating: " ", count: widths[column] - cell.count)
        return isLeft(column) ? cell + padding : padding + cell
      }
      return String(cells.joined(separator: "  ").reversed().drop { $0 == " " }.reversed())
    }.joined(separator: "\n")
  }
}
