// A small model: documents, a selection, a filter and totals. Any thread may change it, and it has no lock of its own.
import Observable

final class Document: Sendable {
  let title: ObservableValue<String>
  let wordCount: ObservableValue<Int>

  init(_ title: String, words: Int) { (self.title, wordCount) = (ObservableValue(title), ObservableValue(words)) }
}

final class Library: Sendable {
  let documents: ObservableValue<[Document]> = ObservableValue([])
  let selection: ObservableValue<Document?> = ObservableValue(nil)
  /// Only titles that start with this are listed.
  let filter: ObservableValue<String> = ObservableValue("")

  /// Follows whichever document is selected.
  let heading: ReadOnlyValue<String>
  let listedTitles: ReadOnlyValue<[String]>
  let listedWords: ReadOnlyValue<Int>

  init() {
    heading = selection.flatMap { $0?.title.readOnly ?? ObservableValue("nothing").readOnly }.removeDuplicates()
    let rows = documents.flatMap { documents in
      ReadOnlyValue.combining(documents.map { $0.title.combined(with: $0.wordCount) { (title: $0, words: $1) } })
    }
    // Both totals share this, so a change filters once.
    let listed = rows.combined(with: filter) { rows, filter in rows.filter { $0.title.hasPrefix(filter) } }
    listedTitles = listed.map { $0.map(\.title) }.removeDuplicates()
    listedWords = listed.map { $0.reduce(0) { $0 + $1.words } }.removeDuplicates()
  }
}

@MainActor
final class LibraryView {
  private var tokens: [ObserverToken] = []

  init(_ library: Library) {
    library.heading.events.subscribeOnMain { print("editing", $0) }.store(in: &tokens)
    library.listedTitles.events.subscribeOnMain { print("listing", $0) }.store(in: &tokens)
    library.listedWords.events.subscribeOnMain { print($0, "words") }.store(in: &tokens)
  }

  func catchUp() async {
    for token in tokens { await token.drain() }
  }
}

let library: Library = Library()
let (plan, notes): (Document, Document) = (Document("Plan", words: 100), Document("Notes", words: 20))
library.documents.value = [plan, notes]
let view: LibraryView = LibraryView(library)
// Prints "editing nothing"
// Prints "listing ["Plan", "Notes"]"
// Prints "120 words"

library.selection.value = notes
// Prints "editing Notes"
library.filter.value = "P"
// Prints "listing ["Plan"]"
// Prints "100 words"
notes.wordCount.value = 30  // It is not listed, so nothing is drawn.

await Task.detached { [notes] in notes.title.value = "Poems" }.value
await view.catchUp()
// Prints "editing Poems"
// Prints "listing ["Plan", "Poems"]"
// Prints "130 words"
