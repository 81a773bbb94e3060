// A main-actor view model that follows a download on another thread.
import Observable

final class Download: Sendable {
  private let received: ObservableValue<Int> = ObservableValue(0)
  private let completion: Emitter<String> = Emitter()

  var percent: ReadOnlyValue<Int> { received.map { $0 * 100 / 2048 } }
  var completed: Events<String> { completion.events }

  func run() {
    for _ in 0..<2 { received.modify { $0 += 1024 } }
    completion.send("report.pdf")
  }
}

@MainActor
final class DownloadViewModel {
  private(set) var status: String = "" { didSet { print(status) } }

  init(download: Download) {
    download.percent.events.subscribeOnMain(self) { model, percent in model.status = "\(percent)%" }
    download.completed.subscribeOnMain(self) { model, name in model.status = "saved \(name)" }
  }
}

let download: Download = Download()
let model: DownloadViewModel = DownloadViewModel(download: download)
// Prints "0%"

await Task.detached { [download] in download.run() }.value
await Task { @MainActor in }.value  // Lets the queued calls run before the program ends.
// Prints "50%"
// Prints "100%"
// Prints "saved report.pdf"
