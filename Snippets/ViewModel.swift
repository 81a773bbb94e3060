// A main-actor view model that follows a download on another thread.
import Observable

final class Download: Sendable {
  let percent: ObservableValue<Int> = ObservableValue(0)
  let completed: Emitter<String> = Emitter()

  func run() {
    for step in [50, 100] { percent <~ step }
    completed.send("report.pdf")
  }
}

@MainActor
final class DownloadViewModel {
  private(set) var status: String = "" { didSet { print(status) } }

  init(download: Download) {
    download.percent.subscribeOnMain(self, options: .initial) { [weak self] percent, _ in self?.status = "\(percent)%" }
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
