// A small model: documents, a selection, a search and totals. Any thread may change it, and it has no lock of its own.
import Observable

struct Document: Sendable {
  var title: String
  var words: Int
}

final class Library: Sendable {
  let documents: ObservableDictionary<Int, Document> = ObservableDictionary()
  let selection: ObservableValue<Int?> = ObservableValue(nil)
  /// Only titles that start with this are listed.
  let search: ObservableValue<String> = ObservableValue("")

  /// Follows whichever document is selected.
  let heading: ReadOnlyValue<String>
  let firstTitles: ReadOnlyValue<[String]>
  let listedWords: ReadOnlyValue<Int>

  init() {
    let title = ReadOnlyValue.computed { [documents, selection] in selection.value.flatMap { documents[$0]?.title } }
    heading = title.map { $0 ?? "nothing" }.removeDuplicates()
    // The list and the total share this, so a change filters once.
    let listed = documents.filter(with: search.readOnly) { search, _, document in document.title.hasPrefix(search) }
    let list = listed.sorted { $0.title }
    firstTitles = ReadOnlyValue.computed { list.snapshot.prefix(20).map(\.value.title) }.removeDuplicates()
    listedWords = listed.reduced(into: 0) { $0 += ($1.newValue?.words ?? 0) - ($1.oldValue?.words ?? 0) }
  }
}

@MainActor
final class LibraryView {
  private var tokens: [ObserverToken] = []

  init(_ library: Library) {
    library.heading.events.subscribeOnMain { print("editing", $0) }.store(in: &tokens)
    library.firstTitles.events.subscribeOnMain { print("listing", $0) }.store(in: &tokens)
    library.listedWords.events.subscribeOnMain { print($0, "words") }.store(in: &tokens)
  }
}

let library: Library = Library()
library.documents[1] = Document(title: "Plan", words: 100)
library.documents[2] = Document(title: "Notes", words: 20)
let view: LibraryView = LibraryView(library)
// Prints "editing nothing"
// Prints "listing ["Notes", "Plan"]"
// Prints "120 words"

library.selection.value = 2
// Prints "editing Notes"
library.search.value = "P"
// Prints "listing ["Plan"]"
// Prints "100 words"
library.documents[2]?.words = 30  // It is not listed, so nothing is drawn.

await Task.detached { [library] in library.documents[2]?.title = "Poems" }.value
await library.documents.drain()
// Prints "editing Poems"
// Prints "listing ["Plan", "Poems"]"
// Prints "130 words"
