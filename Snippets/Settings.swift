// A settings object that any thread may change, and a speaker that is bound to one of its values.
import Observable

final class Settings: Sendable {
  let volume: ObservableValue<Int> = ObservableValue(3)
}

final class Speaker: Sendable {
  init(settings: Settings) {
    settings.volume.subscribe(self, options: .initial) { new, old in
      print(new == old ? "volume is \(new)" : "volume goes from \(old) to \(new)")
    }
  }
}

let settings: Settings = Settings()
var speaker: Speaker? = Speaker(settings: settings)
// Prints "volume is 3"

settings.volume <~ 5
// Prints "volume goes from 3 to 5"

settings.volume.modify { $0 += 1 }
// Prints "volume goes from 5 to 6"

settings.volume.setIfChanged(6)
speaker = nil
settings.volume <~ 0
print(settings.volume.observerCount, "subscribers")
// Prints "0 subscribers"
