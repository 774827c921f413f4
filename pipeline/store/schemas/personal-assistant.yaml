# What a personal assistant should know about people. `single: true`: a new value replaces the old.
entities:
  person:
    description: The user, and the people in their life.
    properties:
      name: {single: true, aliases: [preferred name]}
      birthday: {single: true, aliases: [date of birth, dob]}
      residence: {single: true, aliases: [home city, home, live in, 居住地]}
      employer: {single: true, aliases: [company, work at, work for]}
      occupation: {single: true, aliases: [job, job title, profession]}
      partner: {single: true, aliases: [spouse, married to]}
      time zone: {single: true, aliases: [timezone]}
      diet: {single: true}
      allergy: {single: false, aliases: [allergic to]}
      child: {single: false}
      pet: {single: false}
      hobby: {single: false}
      like: {single: false, description: Things they enjoy; a dislike is negated.}
      goal: {single: false}
  booking:
    description: An appointment, a trip or a table.
    id_fields: [booking_id, appointment_id, event_id]
    properties:
      start time: {single: true, aliases: [start, starts_at]}
      venue: {single: true}
      status: {single: true}
